tollkeeper_test(store_test SOURCES store_test.cc DEPS tollkeeper_store)
