# The commands of the project. CMake does the building; this file finds it a toolchain.

# release, dev (unoptimised, quick to compile), asan or tsan. See CMakePresets.json.
PRESET ?= release
BUILD := $(if $(filter release,$(PRESET)),build,build-$(PRESET))
JOBS ?= $(shell nproc)
RUN := tools/with-toolchain

.PHONY: build configure demo test serve lint format bench interop fuzz clean

build: configure
	$(RUN) cmake --build $(BUILD) -j $(JOBS) --target tollkeeperd tollkeeper

configure:
	@test -e $(BUILD)/build.ninja || $(RUN) cmake --preset $(PRESET)

demo: build
	examples/demo.sh $(BUILD)/bin

serve: build
	$(BUILD)/bin/tollkeeperd

test: configure
	$(RUN) cmake --build $(BUILD) -j $(JOBS)
	$(RUN) python tests/support/postgres.py python tests/support/s3.py \
	  ctest --test-dir $(BUILD) --output-on-failure
	TOLLKEEPER_BUILD=$(BUILD) $(RUN) pytest

# FILES narrows the run to some files.
lint: configure
	$(RUN) cmake --build $(BUILD) --target generated_sources
	$(RUN) python tools/lint.py --build $(BUILD) $(FILES)

format:
	$(RUN) python tools/lint.py --format $(FILES)

clean:
	rm -rf build build-*

include cmake/install.mk

# Each suite's make file adds itself to `bench`, `interop` or `fuzz`, as bench-NAME and so on.
.NOTPARALLEL:
include $(wildcard tests/*/*.mk tests/*/*/*.mk)
