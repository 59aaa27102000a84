.PHONY: interop-iceberg interop-iceberg-rest interop-iceberg-spark
interop: interop-iceberg interop-iceberg-rest interop-iceberg-spark

ICEBERG := tests/interop/iceberg
# The toolchain stays on PATH, for PostgreSQL.
iceberg_pytest = TOLLKEEPER_BUILD=$(BUILD) $(RUN) "$$(tools/environment $(ICEBERG)/$(1))/bin/pytest"

# PyIceberg on the SQL catalog and on REST, with S3 from SeaweedFS.
interop-iceberg: build
	$(call iceberg_pytest,environment.yml) $(ICEBERG)/test_life_cycle.py $(ICEBERG)/test_reading.py \
	  $(ICEBERG)/test_lost_replies.py $(ICEBERG)/test_history.py

# These two need Java 17 and Maven.
interop-iceberg-rest: build build-jars/rest/.complete
	$(call iceberg_pytest,environment.yml) $(ICEBERG)/test_reference_server.py

interop-iceberg-spark: build build-jars/spark/.complete
	$(call iceberg_pytest,spark-environment.yml) $(ICEBERG)/test_spark.py

build-jars/%/.complete: $(ICEBERG)/pom.xml
	rm -rf $(@D)
	mvn --batch-mode --quiet --file $< --activate-profiles $* dependency:copy-dependencies \
	  -DoutputDirectory=$(CURDIR)/$(@D)
	touch $@
