.PHONY: bench-lineage
bench: bench-lineage

bench-lineage: configure
	$(RUN) cmake --build $(BUILD) -j $(JOBS) --target lineage_bench
	"$$(tools/environment tests/bench/lineage/environment.yml)/bin/python" \
	  tests/bench/lineage/bench.py $(BUILD)/bin/lineage_bench
