# Everything that protoc generates, for tools that read the code without building it.
add_custom_target(generated_sources)

# tollkeeper_protos(NAME [GRPC] ROOT dir FILES ...): a library of the files' messages, or with GRPC
# of their services. Imports and includes are relative to ROOT.
function(tollkeeper_protos name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "GRPC" "ROOT" "FILES")
  set(out ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  file(GLOB imports ${PROJECT_SOURCE_DIR}/proto/tollkeeper/v1/*.proto)
  if(arg_GRPC)
    set(suffix grpc.pb)
    set(flags --grpc_out=${out} --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
    set(options GRPC PUBLIC gRPC::grpc++)
  else()
    set(suffix pb)
    set(flags --cpp_out=${out})
  endif()

  foreach(file ${arg_FILES})
    cmake_path(ABSOLUTE_PATH file)
    file(RELATIVE_PATH stem ${arg_ROOT} ${file})
    cmake_path(REPLACE_EXTENSION stem ${suffix})
    add_custom_command(
      OUTPUT ${out}/${stem}.h ${out}/${stem}.cc
      COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto -I ${arg_ROOT} ${flags} ${file}
      DEPENDS ${file} ${imports})
    list(APPEND sources ${out}/${stem}.cc)
  endforeach()

  add_custom_target(${name}_generated DEPENDS ${sources})
  add_dependencies(generated_sources ${name}_generated)
  tollkeeper_library(${name} SOURCES ${sources} ${options})
  add_dependencies(${name} ${name}_generated)
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${out}>)
  target_compile_options(${name} PRIVATE -w)
  # Every generated file has the same private names.
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${arg_GRPC})
  if(arg_GRPC)
    # Stubs only forward calls, and optimising their templates would double the build's time.
    target_compile_options(${name} PRIVATE -O0)
  endif()
endfunction()
