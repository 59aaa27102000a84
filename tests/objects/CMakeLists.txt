tollkeeper_test(objects_test SOURCES storage_test.cc DEPS tollkeeper_objects)
