.PHONY: compatibility-record

# Run this for a release that changes the API or a stored format. It never replaces a folder.
compatibility-record: build
	$(RUN) cmake --build $(BUILD) --target python_stubs
	TOLLKEEPER_BUILD=$(BUILD) PYTHONPATH=tests:$(BUILD)/python $(RUN) python -m compatibility.record \
	  tests/compatibility/$$($(BUILD)/bin/tollkeeperd --version | sed 's/.* //')
