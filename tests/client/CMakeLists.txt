tollkeeper_test(client_test SOURCES client_test.cc DEPS tollkeeper_client tollkeeper_core)
target_compile_definitions(client_test PRIVATE TOLLKEEPERD="$<TARGET_FILE:tollkeeperd>")
add_dependencies(client_test tollkeeperd)
