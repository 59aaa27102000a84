tollkeeper_test(contracts_test
  SOURCES import_test.cc manifest_test.cc
  DEPS tollkeeper_contracts)
