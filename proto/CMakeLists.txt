# The API. Messages and services are separate libraries, so that only the code that serves or calls
# the API depends on gRPC.

file(GLOB protos CONFIGURE_DEPENDS tollkeeper/v1/*.proto)
file(GLOB services CONFIGURE_DEPENDS tollkeeper/v1/*_service.proto)

tollkeeper_protos(tollkeeper_messages ROOT ${CMAKE_CURRENT_SOURCE_DIR} FILES ${protos})
tollkeeper_protos(tollkeeper_services GRPC ROOT ${CMAKE_CURRENT_SOURCE_DIR} FILES ${services})
target_link_libraries(tollkeeper_services PUBLIC tollkeeper_messages)

# Stubs for the end-to-end tests, which are written in Python.
set(stubs ${PROJECT_BINARY_DIR}/python)
find_program(GRPC_PYTHON_PLUGIN grpc_python_plugin REQUIRED)
add_custom_command(
  OUTPUT ${stubs}/stamp
  COMMAND ${CMAKE_COMMAND} -E make_directory ${stubs}
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --python_out=${stubs} --grpc_out=${stubs}
          --plugin=protoc-gen-grpc=${GRPC_PYTHON_PLUGIN} ${protos}
  COMMAND ${CMAKE_COMMAND} -E touch ${stubs}/stamp
  DEPENDS ${protos})
add_custom_target(python_stubs ALL DEPENDS ${stubs}/stamp)
