find_package(AdbcDriverManager CONFIG REQUIRED)
find_package(PostgreSQL REQUIRED)

tollkeeper_library(tollkeeper_engines
  SOURCES
    adbc.cc arrow.cc databricks.cc dialects.cc duckdb_file.cc guard.cc postgres.cc remote.cc rest.cc
    trino.cc
  PRIVATE tollkeeper_audit tollkeeper_http AdbcDriverManager::adbc_driver_manager_shared
          nlohmann_json::nlohmann_json PostgreSQL::PostgreSQL)
tollkeeper_engine_kind(tollkeeper_engines)
