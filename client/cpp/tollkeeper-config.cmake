# find_package(tollkeeper CONFIG) reads this, and defines the target tollkeeper::client.
include(CMakeFindDependencyMacro)
find_dependency(absl CONFIG)
find_dependency(Protobuf CONFIG)
find_dependency(gRPC CONFIG)
find_dependency(OpenSSL)
include(${CMAKE_CURRENT_LIST_DIR}/tollkeeper-targets.cmake)
