.PHONY: fuzz-iceberg
fuzz: fuzz-iceberg

FUZZ_SECONDS ?= 600

fuzz-iceberg: build-fuzz/iceberg/fuzzer
	mkdir -p $(<D)/corpus
	"$$(tools/environment tests/interop/iceberg/environment.yml)/bin/python" \
	  tests/fuzz/iceberg_seeds.py $(<D)/corpus
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -max_len=8192 -artifact_prefix=$(<D)/ $(<D)/corpus

ICEBERG_FUZZED := $(addprefix server/backends/iceberg/format/,avro compression json manifest parquet)

# The errors' reasons come from the ordinary build.
build-fuzz/iceberg/fuzzer: tests/fuzz/iceberg_fuzzer.cc $(ICEBERG_FUZZED:=.cc) \
    $(wildcard server/backends/iceberg/format/*.h) | configure
	mkdir -p $(@D)
	$(RUN) cmake --build $(BUILD) --target tollkeeper_core
	libraries=$$(tools/environment environment.yml) && \
	"$$(tools/environment tools/lint-environment.yml)/bin/clang++" -std=c++23 -O1 -g1 -DNDEBUG \
	  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS \
	  -include cmake/sanitizer_abseil.h -I. -isystem $(BUILD)/generated -isystem "$$libraries/include" \
	  $(filter %.cc,$^) -o $@ $(BUILD)/server/core/libtollkeeper_core.a \
	  $(BUILD)/proto/libtollkeeper_messages.a -L"$$libraries/lib" -Wl,-rpath,"$$libraries/lib" \
	  -Wl,--as-needed "$$libraries"/lib/libabsl_*.so -lprotobuf -lutf8_validity -lsnappy -lz -lzstd
