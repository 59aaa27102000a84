.PHONY: bench-iceberg
bench: bench-iceberg

bench-iceberg: build
	$(RUN) cmake --build $(BUILD) --target python_stubs
	TOLLKEEPER_BUILD=$(BUILD) PYTHONPATH=tests:$(BUILD)/python \
	  "$$(tools/environment tests/interop/iceberg/environment.yml)/bin/python" \
	  tests/bench/iceberg/bench.py $(BENCH_FLAGS)
