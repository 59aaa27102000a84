find_package(PostgreSQL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Snappy CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(zstd CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

# format/ reads bytes, catalog/ commits, scan/ serves audits, and the rest is the life cycle.
tollkeeper_library(tollkeeper_backend_iceberg
  SOURCES
    format/avro.cc format/compression.cc format/json.cc format/manifest.cc format/parquet.cc
    format/schema.cc format/table.cc
    catalog/change.cc catalog/database.cc catalog/rest_catalog.cc catalog/rest_client.cc
    catalog/sql_catalog.cc
    scan/filter.cc scan/planner.cc scan/projection.cc scan/select_embedded.cc scan/select_remote.cc
    scan/snapshot_source.cc scan/sql.cc
    backend.cc branch.cc options.cc publish.cc staging.cc sweeper.cc travel.cc
  PUBLIC tollkeeper_backends tollkeeper_http tollkeeper_objects nlohmann_json::nlohmann_json
  PRIVATE PostgreSQL::PostgreSQL SQLite3::SQLite3 Snappy::snappy ZLIB::ZLIB zstd::libzstd_shared)
tollkeeper_backend_kind(tollkeeper_backend_iceberg)
