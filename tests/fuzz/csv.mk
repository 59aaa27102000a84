.PHONY: fuzz-csv
fuzz: fuzz-csv

FUZZ_SECONDS ?= 600

CSV_FUZZ_SOURCES := tests/fuzz/csv_fuzzer.cc tests/audit/reader_invariants.cc \
  $(addprefix server/audit/csv/,block.cc layout.cc profile.cc reader.cc reading.cc record.cc separators.cc) \
  $(addprefix server/audit/,control.cc values.cc files/compression.cc files/encoding.cc files/file.cc) \
  server/core/error.cc server/core/text.cc
CSV_FUZZ_CXX := libraries=$$(tools/environment environment.yml) && \
  "$$(tools/environment tools/lint-environment.yml)/bin/clang++" \
  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

# The seeds are the small files among the test cases.
fuzz-csv: build-fuzz/csv/fuzzer
	mkdir -p $(<D)/corpus
	$(RUN) python tests/fuzz/csv_seeds.py $(<D)/corpus
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=60 -max_len=512 -artifact_prefix=$(<D)/ $(<D)/corpus

build-fuzz/csv/fuzzer: $(CSV_FUZZ_SOURCES:%.cc=build-fuzz/csv/%.o)
	$(CSV_FUZZ_CXX) $^ -o $@ $(BUILD)/proto/libtollkeeper_messages.a \
	  -L"$$libraries/lib" -Wl,-rpath,"$$libraries/lib" -Wl,--as-needed \
	  "$$libraries"/lib/libabsl_*.so -lprotobuf -lutf8_validity -lhwy -lsimdutf -lz -lzstd

build-fuzz/csv/%.o: %.cc $(wildcard server/audit/*.h server/audit/*/*.h) | csv-fuzz-messages
	mkdir -p $(@D)
	$(CSV_FUZZ_CXX) -std=c++23 -O1 -g1 -DNDEBUG -D_GLIBCXX_ASSERTIONS -include cmake/sanitizer_abseil.h \
	  -I. -isystem $(BUILD)/generated -isystem "$$libraries/include" -c $< -o $@

.PHONY: csv-fuzz-messages
csv-fuzz-messages: configure
	$(RUN) cmake --build $(BUILD) -j $(JOBS) --target tollkeeper_messages
