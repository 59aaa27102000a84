.PHONY: bench-audit
bench: bench-audit

bench-audit: build
	TOLLKEEPER_BUILD=$(BUILD) PYTHONPATH=tests:$(BUILD)/python $(RUN) python tests/bench/audit/bench.py \
	  --peers "$$(tools/environment tests/bench/audit/environment.yml)" $(ARGS)
