.PHONY: interop-trino
interop: interop-trino

# PyIceberg and SeaweedFS come from the Iceberg tests' environment.
interop-trino: build
	$(RUN) cmake --build $(BUILD) --target python_stubs
	TOLLKEEPER_BUILD=$(BUILD) TRINO_PREFIX="$$(tools/environment tests/interop/trino/environment.yml)" \
	  "$$(tools/environment tests/interop/iceberg/environment.yml)/bin/pytest" tests/interop/trino
