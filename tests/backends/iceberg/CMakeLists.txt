find_package(AdbcDriverManager CONFIG REQUIRED)
find_library(DUCKDB_LIBRARY duckdb REQUIRED)

tollkeeper_test(iceberg_test
  SOURCES audit_test.cc format_test.cc lake.cc life_cycle_test.cc
  DEPS tollkeeper_backend_contract tollkeeper_backend_kinds
       AdbcDriverManager::adbc_driver_manager_shared)
set_source_files_properties(lake.cc PROPERTIES COMPILE_DEFINITIONS DUCKDB_LIBRARY="${DUCKDB_LIBRARY}")
