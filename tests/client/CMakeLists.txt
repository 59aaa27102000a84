tollkeeper_test(client_test SOURCES client_test.cc DEPS tollkeeper_client tollkeeper_core)
target_compile_definitions(client_test PRIVATE TOLLKEEPERD="$<TARGET_FILE:tollkeeperd>")
add_dependencies(client_test tollkeeperd)

# Only so that the linter knows its flags: a test builds it against the installed package.
add_executable(publish_sales EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cpp/publish_sales.cc)
target_link_libraries(publish_sales PRIVATE tollkeeper::client)
