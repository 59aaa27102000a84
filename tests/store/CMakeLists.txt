tollkeeper_test(store_test SOURCES sqlite_log_test.cc store_test.cc DEPS tollkeeper_store)
