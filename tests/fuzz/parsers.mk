.PHONY: fuzz-parsers fuzz-outside
fuzz: fuzz-parsers fuzz-outside

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= archive check contract engine json_lines metadata names settings sql
PARSERS := build-fuzz/parsers

# Each target runs for FUZZ_SECONDS.
fuzz-parsers: $(PARSERS)/fuzzer
	PYTHONPATH=$(BUILD)/python $(RUN) python tests/fuzz/parsers_seeds.py $(PARSERS)
	for target in $(FUZZ_TARGETS); do \
	  FUZZ_TARGET=$$target $< -max_total_time=$(FUZZ_SECONDS) -timeout=60 -max_len=2048 \
	    -dict=$(PARSERS)/$$target.dict -artifact_prefix=$(PARSERS)/$$target- $(PARSERS)/$$target \
	    || exit; \
	done

fuzz-outside: build
	TOLLKEEPER_BUILD=$(BUILD) PYTHONPATH=tests $(RUN) python tests/fuzz/outside.py $(FUZZ_SECONDS)

# Each object is several sources, compiled as one, as in the ordinary build.
$(PARSERS)/main.o: tests/fuzz/parsers_fuzzer.cc
$(PARSERS)/contracts.o: $(filter-out %/draft.cc,$(wildcard server/contracts/*.cc))
$(PARSERS)/audit.o: $(addprefix server/audit/,caller_sql.cc dialect.cc expression.cc literals.cc \
  validate.cc duckdb/syntax_tree.cc files/compression.cc files/encoding.cc files/json_lines.cc)
$(PARSERS)/small.o: $(addprefix server/,access/caller.cc archive/records.cc base/address.cc \
  core/names.cc core/text.cc http/url.cc objects/address.cc settings/section.cc settings/settings.cc \
  $(addprefix backends/iceberg/format/,json.cc schema.cc table.cc) \
  $(addprefix audit/engines/,databricks.cc dialects.cc guard.cc remote.cc rest.cc trino.cc))

PARSERS_CXX := libraries=$$(tools/environment environment.yml) && \
  "$$(tools/environment tools/lint-environment.yml)/bin/clang++" \
  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

$(PARSERS)/%.o: | parsers-fuzz-libraries
	mkdir -p $(@D)
	printf '#include "%s"\n' $(filter %.cc,$^) > $(@:.o=.cc)
	$(PARSERS_CXX) -std=c++23 -O0 -g1 -DNDEBUG -D_GLIBCXX_ASSERTIONS \
	  -include cmake/sanitizer_abseil.h -I. -isystem $(BUILD)/generated \
	  -isystem "$$libraries/include" -c $(@:.o=.cc) -o $@

# What is not fuzzed comes from the ordinary build. Of two definitions, the linker takes the first.
PARSERS_LIBRARIES := audit lineage base core
$(PARSERS)/fuzzer: $(addprefix $(PARSERS)/,main.o contracts.o audit.o small.o)
	$(PARSERS_CXX) $^ -o $@ -Wl,--allow-multiple-definition \
	  $(foreach name,$(PARSERS_LIBRARIES),$(BUILD)/server/$(name)/libtollkeeper_$(name).a) \
	  $(BUILD)/proto/libtollkeeper_messages.a -L"$$libraries/lib" -Wl,-rpath,"$$libraries/lib" \
	  -Wl,--as-needed "$$libraries"/lib/libabsl_*.so -lprotobuf -lutf8_validity -lcrypto -lcurl \
	  -lduckdb -lhwy -lre2 -lsimdutf -lyaml-cpp -lz -lzstd

.PHONY: parsers-fuzz-libraries
parsers-fuzz-libraries: configure
	$(RUN) cmake --build $(BUILD) -j $(JOBS) --target python_stubs $(PARSERS_LIBRARIES:%=tollkeeper_%)
