find_package(PostgreSQL REQUIRED)

# The passthrough kind uses this too, to run the contract on a PostgreSQL connection.
tollkeeper_library(tollkeeper_backend_database
  SOURCES database.cc sampler.cc
  PUBLIC tollkeeper_backends
  PRIVATE PostgreSQL::PostgreSQL)

tollkeeper_library(tollkeeper_backend_postgres
  SOURCES ledger.cc plan.cc postgres_backend.cc staging.cc table.cc
  PUBLIC tollkeeper_backend_database)
tollkeeper_backend_kind(tollkeeper_backend_postgres)
