.PHONY: interop-python
interop: interop-python

# The installed client: with data frames, and on the oldest gRPC and Protobuf that it allows.
interop-python: build
	$(RUN) cmake --build $(BUILD) --target python_stubs
	tests/interop/python/install.sh $(BUILD)/venvs/frames python pytest pandas polars pyarrow
	TOLLKEEPER_BUILD=$(BUILD) $(RUN) $(BUILD)/venvs/frames/bin/pytest tests/interop/python \
	  tests/python --ignore tests/python/test_package.py
	tests/interop/python/install.sh $(BUILD)/venvs/oldest python pytest grpcio==1.62.1 protobuf==4.25.3
	TOLLKEEPER_BUILD=$(BUILD) $(RUN) $(BUILD)/venvs/oldest/bin/pytest \
	  tests/python --ignore tests/python/test_package.py
