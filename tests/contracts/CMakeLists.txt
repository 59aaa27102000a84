tollkeeper_test(contracts_test
  SOURCES draft_test.cc import_test.cc manifest_test.cc
  DEPS tollkeeper_contracts)
