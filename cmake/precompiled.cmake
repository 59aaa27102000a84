# Precompiled third-party headers. Parsing them is most of what a file costs to compile.

set(base_headers
  <algorithm> <chrono> <condition_variable> <filesystem> <functional> <map> <memory> <mutex>
  <optional> <ranges> <set> <span> <string> <thread> <variant> <vector>
  <absl/container/btree_map.h> <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h>
  <absl/functional/any_invocable.h> <absl/log/check.h> <absl/log/log.h>
  <absl/status/status_macros.h> <absl/status/statusor.h> <absl/strings/str_cat.h>
  <absl/strings/str_format.h> <absl/strings/str_join.h> <absl/strings/str_split.h>
  <absl/time/time.h> <google/protobuf/duration.pb.h> <google/protobuf/map_field.h>
  <google/protobuf/timestamp.pb.h>)
set(grpc_headers ${base_headers} <grpcpp/grpcpp.h>)
set(test_headers ${base_headers} <gmock/gmock.h>)

file(CONFIGURE OUTPUT empty.cc CONTENT "")
foreach(kind base grpc test)
  add_library(precompiled_${kind} OBJECT ${PROJECT_BINARY_DIR}/empty.cc)
  target_link_libraries(precompiled_${kind} PRIVATE tollkeeper_common)
  target_precompile_headers(precompiled_${kind} PRIVATE ${${kind}_headers})
  # Otherwise ccache takes the header that it writes for an input that changed. For our own files
  # this would be unsafe: an edit during a build would leave a stale object in the cache.
  if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES "ccache$")
    set_property(TARGET precompiled_${kind} APPEND PROPERTY CXX_COMPILER_LAUNCHER
      sloppiness=pch_defines,time_macros,include_file_mtime,include_file_ctime)
  endif()
endforeach()
target_compile_options(precompiled_test PRIVATE -O0)
target_link_libraries(precompiled_test PRIVATE GTest::gmock)

# KIND is base, grpc or test.
function(tollkeeper_precompiled target kind)
  target_precompile_headers(${target} REUSE_FROM precompiled_${kind})
  # Lets ccache cache a file that uses a precompiled header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
endfunction()
