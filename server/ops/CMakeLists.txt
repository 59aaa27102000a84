find_package(httplib CONFIG REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)

tollkeeper_library(tollkeeper_ops
  SOURCES http_server.cc metrics.cc routes.cc signal_route.cc
  PUBLIC tollkeeper_access
  PRIVATE httplib::httplib prometheus-cpp::core)
# The library's queue of 5 connections overflows when many pollers arrive at once. It is not on a
# hot path, and optimising it is slow.
set_source_files_properties(http_server.cc PROPERTIES
  COMPILE_DEFINITIONS CPPHTTPLIB_LISTEN_BACKLOG=1024 COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
