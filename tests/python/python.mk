.PHONY: test-python python-api
test: test-python

# A run of its own, so that the other tests see nothing of the package.
test-python: build
	$(RUN) cmake --build $(BUILD) --target python_stubs
	TOLLKEEPER_BUILD=$(BUILD) $(RUN) pytest -o pythonpath="tests client/python/src" tests/python

# Run this after any change to proto/. A test fails until then.
python-api:
	$(RUN) python client/python/generate.py
