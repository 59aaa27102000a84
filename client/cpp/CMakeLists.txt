find_package(OpenSSL REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)

tollkeeper_library(tollkeeper_client
  SOURCES builders.cc calls.cc checks.cc client.cc connection.cc data.cc data_cache.cc options.cc
          session.cc status.cc upload.cc
  PUBLIC tollkeeper_messages absl::function_ref absl::status_builder absl::statusor absl::time
         protobuf::libprotobuf
  PRIVATE absl::random_random absl::str_format absl::strings gRPC::grpc++ OpenSSL::Crypto
          utf8_range::utf8_validity $<BUILD_INTERFACE:tomlplusplus::tomlplusplus>)
target_include_directories(tollkeeper_client PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(tollkeeper_client PUBLIC cxx_std_23)
add_library(tollkeeper::client ALIAS tollkeeper_client)

# `cmake --install BUILD --component client` installs what find_package(tollkeeper) needs.
include(CMakePackageConfigHelpers)
set(package lib/cmake/tollkeeper)
set_target_properties(tollkeeper_client PROPERTIES EXPORT_NAME client)
set_target_properties(tollkeeper_messages PROPERTIES EXPORT_NAME messages)
write_basic_package_version_file(tollkeeper-config-version.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS tollkeeper_client tollkeeper_messages EXPORT tollkeeper-targets
        ARCHIVE DESTINATION lib COMPONENT client INCLUDES DESTINATION include)
install(EXPORT tollkeeper-targets NAMESPACE tollkeeper:: DESTINATION ${package} COMPONENT client)
install(FILES tollkeeper-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/tollkeeper-config-version.cmake
        DESTINATION ${package} COMPONENT client)
install(DIRECTORY include/tollkeeper ${PROJECT_BINARY_DIR}/generated/tollkeeper
        DESTINATION include COMPONENT client
        FILES_MATCHING PATTERN *.h PATTERN *.grpc.pb.h EXCLUDE)
