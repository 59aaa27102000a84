find_library(DUCKDB_LIBRARY duckdb REQUIRED)
find_package(ZLIB REQUIRED)
find_package(zstd CONFIG REQUIRED)

tollkeeper_test(audit_test
  SOURCES fixture.cc checks_test.cc csv_test.cc
  DEPS tollkeeper_audit ${DUCKDB_LIBRARY} ZLIB::ZLIB zstd::libzstd_shared)
