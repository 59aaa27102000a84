find_package(libpqxx CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)

tollkeeper_library(tollkeeper_store
  SOURCES log.cc postgres.cc request.cc sqlite.cc sqlite_log.cc store.cc transaction.cc
  PUBLIC tollkeeper_base tollkeeper_rules
  PRIVATE libpqxx::pqxx SQLite3::SQLite3)
