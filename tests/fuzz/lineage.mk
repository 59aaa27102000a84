.PHONY: fuzz-lineage
fuzz: fuzz-lineage

FUZZ_SECONDS ?= 600

# The seeds are the scripts of the test cases, and the dictionary is the parsers' own words.
fuzz-lineage: build-fuzz/lineage/fuzzer
	mkdir -p $(<D)/corpus
	awk '/^== /{close(seed); seed = "$(<D)/corpus/seed" NR; next} seed{print > seed}' \
	  tests/lineage/cases/*.txt
	{ grep -ohE '"[a-z_]+"' server/lineage/*.cc; \
	  grep -oE 'X\([A-Z][a-z]+' server/lineage/keywords.h | sed 's/X(\(.*\)/" \1 "/'; } \
	  | sort -u > $(<D)/words
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=4096 -dict=$(<D)/words \
	  -artifact_prefix=$(<D)/ $(<D)/corpus

build-fuzz/lineage/fuzzer: tests/fuzz/lineage_fuzzer.cc $(wildcard server/lineage/*.cc server/lineage/*.h)
	mkdir -p $(@D)
	libraries=$$(tools/environment environment.yml) && \
	"$$(tools/environment tools/lint-environment.yml)/bin/clang++" -std=c++23 -O1 -g1 -DNDEBUG \
	  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS \
	  -include cmake/sanitizer_abseil.h -I. -isystem "$$libraries/include" $(filter %.cc,$^) -o $@ \
	  -L"$$libraries/lib" -Wl,-rpath,"$$libraries/lib" -Wl,--as-needed \
	  "$$libraries"/lib/libabsl_*.so -lsimdutf
