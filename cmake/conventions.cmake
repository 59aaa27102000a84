# Compiler settings, and the functions that declare the project's targets.

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# A target's files are compiled several at a time, so that what they share is parsed and optimised
# once. Their private names must therefore differ.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 9)
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)

# The prebuilt Abseil has NDEBUG, and absl::Mutex does not link without it. Use CHECK, not assert.
add_compile_definitions(NDEBUG)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

set(TOLLKEEPER_SANITIZE "" CACHE STRING "A value for -fsanitize=")
if(TOLLKEEPER_SANITIZE)
  add_compile_options(-fsanitize=${TOLLKEEPER_SANITIZE} -fno-sanitize-recover=all
                      -fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute
                      -include${PROJECT_SOURCE_DIR}/cmake/sanitizer_abseil.h)
  add_link_options(-fsanitize=${TOLLKEEPER_SANITIZE})
endif()

# What every target gets: includes from the project's root, and the usual parts of Abseil.
add_library(tollkeeper_common INTERFACE)
target_include_directories(tollkeeper_common INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(tollkeeper_common INTERFACE
  absl::any_invocable absl::btree absl::check absl::cleanup absl::flat_hash_map absl::flat_hash_set
  absl::log absl::random_random absl::status absl::status_builder absl::statusor absl::str_format
  absl::strings absl::time protobuf::libprotobuf)

# tollkeeper_library(NAME [GRPC] SOURCES ... [PUBLIC deps...] [PRIVATE deps...])
# GRPC marks a library whose files include gRPC, which then comes precompiled.
function(tollkeeper_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "GRPC" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(${name} STATIC ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC $<BUILD_INTERFACE:tollkeeper_common> ${arg_PUBLIC}
                                PRIVATE ${arg_PRIVATE})
  if(arg_GRPC)
    tollkeeper_precompiled(${name} grpc)
  else()
    tollkeeper_precompiled(${name} base)
  endif()
endfunction()

# tollkeeper_test(NAME SOURCES ... [DEPS deps...]): one GoogleTest program, which ctest runs in the
# project's root.
function(tollkeeper_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;DEPS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE tollkeeper_common GTest::gmock_main ${arg_DEPS})
  # Tests spend their time compiling, not running.
  target_compile_options(${name} PRIVATE -O0)
  tollkeeper_precompiled(${name} test)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

# Adds every folder below the current one that has a CMakeLists.txt.
function(tollkeeper_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
