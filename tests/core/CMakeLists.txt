tollkeeper_test(core_test SOURCES names_test.cc rules_test.cc DEPS tollkeeper_rules)
