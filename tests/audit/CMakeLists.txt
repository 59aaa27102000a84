find_library(DUCKDB_LIBRARY duckdb REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(zstd CONFIG REQUIRED)

tollkeeper_test(audit_test
  SOURCES checks_test.cc csv_test.cc fixture.cc formats_test.cc property_test.cc
          reader_invariants.cc
  DEPS tollkeeper_audit ${DUCKDB_LIBRARY} hwy::hwy ZLIB::ZLIB zstd::libzstd_shared)
