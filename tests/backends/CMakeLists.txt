tollkeeper_test(backends_test
  SOURCES files_test.cc plugin_test.cc postgres_test.cc
  DEPS tollkeeper_backend_contract tollkeeper_backend_database tollkeeper_backend_kinds)

tollkeeper_subdirectories()
