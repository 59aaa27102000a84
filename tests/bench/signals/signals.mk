.PHONY: bench-signals
bench: bench-signals

bench-signals: build
	$(RUN) cmake --build $(BUILD) -j $(JOBS) --target signals_load
	TOLLKEEPER_BUILD=$(BUILD) PYTHONPATH=tests $(RUN) python tests/bench/signals/bench.py \
	  --peers "$$(tools/environment tests/bench/signals/environment.yml)" $(ARGS)
