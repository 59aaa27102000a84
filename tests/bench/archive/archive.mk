.PHONY: bench-archive
bench: bench-archive

bench-archive: build
	$(RUN) cmake --build $(BUILD) --target python_stubs
	TOLLKEEPER_BUILD=$(BUILD) PYTHONPATH=tests:tests/bench/audit:$(BUILD)/python $(RUN) \
	  python tests/bench/archive/overhead.py \
	  --peers "$$(tools/environment tests/bench/audit/environment.yml)" $(ARGS)
