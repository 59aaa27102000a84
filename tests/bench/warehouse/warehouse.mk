.PHONY: bench-warehouse
bench: bench-warehouse

bench-warehouse: build
	$(RUN) cmake --build $(BUILD) --target python_stubs
	TOLLKEEPER_BUILD=$(BUILD) PYTHONPATH=tests:$(BUILD)/python $(RUN) python tests/bench/warehouse/bench.py
