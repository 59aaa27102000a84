tollkeeper_test(concurrency_test
  SOURCES concurrency_test.cc
  DEPS tollkeeper_history $<LINK_LIBRARY:WHOLE_ARCHIVE,tollkeeper_backend_files>)
