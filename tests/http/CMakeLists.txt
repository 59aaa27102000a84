tollkeeper_test(http_test SOURCES client_test.cc DEPS tollkeeper_http)
