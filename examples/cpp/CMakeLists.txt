# A project of its own, built against the installed library. See docs/cpp-client.md.
cmake_minimum_required(VERSION 3.25)
project(publish_sales LANGUAGES C CXX)

find_package(tollkeeper 0.1 CONFIG REQUIRED)

add_executable(publish_sales publish_sales.cc)
target_link_libraries(publish_sales PRIVATE tollkeeper::client)
