cmake_minimum_required(VERSION 3.29)
project(tollkeeper VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/conventions.cmake)

find_package(absl CONFIG REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(gRPC CONFIG REQUIRED)
find_package(GTest CONFIG REQUIRED)
include(cmake/precompiled.cmake)
include(cmake/protos.cmake)

add_subdirectory(proto)
add_subdirectory(server)
add_subdirectory(client)
include(cmake/install.cmake)

enable_testing()
add_subdirectory(tests)
