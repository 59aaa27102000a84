tollkeeper_subdirectories()

add_executable(tollkeeperd flags.cc main.cc)
target_compile_definitions(tollkeeperd PRIVATE TOLLKEEPER_VERSION="${PROJECT_VERSION}")
target_link_libraries(tollkeeperd PRIVATE
  tollkeeper_api tollkeeper_backend_kinds tollkeeper_engine_kinds tollkeeper_ops)
tollkeeper_precompiled(tollkeeperd base)
