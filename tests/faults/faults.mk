.PHONY: faults faults-quick soak fault-tools

FAULTS ?= 1000
SOAK_MINUTES ?= 20

# PyIceberg and psycopg2 write and read the tables. The toolchain stays on PATH, for PostgreSQL.
FAULTS_PYTHON = TOLLKEEPER_BUILD=$(BUILD) PYTHONPATH=tests:$(BUILD)/python $(RUN) \
  "$$(tools/environment tests/interop/iceberg/environment.yml)/bin/python"

faults: fault-tools
	$(FAULTS_PYTHON) -m faults.run --faults $(FAULTS) $(if $(SEED),--seed $(SEED))

# The checker's own tests, and a minute of faults.
faults-quick: fault-tools
	$(FAULTS_PYTHON) -m pytest tests/faults
	$(FAULTS_PYTHON) -m faults.run --seed 2 --rounds 2

soak: fault-tools
	$(FAULTS_PYTHON) -m faults.soak --minutes $(SOAK_MINUTES)

fault-tools: build $(BUILD)/faulty_disk.so
	$(RUN) cmake --build $(BUILD) --target python_stubs

$(BUILD)/faulty_disk.so: tests/faults/faulty_disk.cc | configure
	$(RUN) g++ -std=c++23 -O1 -Wall -Werror -shared -fPIC $< -o $@
