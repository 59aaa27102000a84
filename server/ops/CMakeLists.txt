find_package(httplib CONFIG REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)

# The status page's files, as entries of the array in status/page.cc.
file(GLOB web CONFIGURE_DEPENDS status/web/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${web})
foreach(file ${web})
  cmake_path(GET file FILENAME name)
  file(READ ${file} text)
  string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/server/ops/status/web.inc
     CONTENT "@entries@" @ONLY)

tollkeeper_protos(tollkeeper_views ROOT ${PROJECT_SOURCE_DIR} FILES status/views.proto)
target_link_libraries(tollkeeper_views PUBLIC tollkeeper_messages)

tollkeeper_library(tollkeeper_ops
  SOURCES deadlines.cc http_server.cc metrics.cc routes.cc signal_route.cc status/board.cc
          status/page.cc
  PUBLIC tollkeeper_access tollkeeper_views
  PRIVATE httplib::httplib prometheus-cpp::core)
# The library's queue of 5 connections overflows when many pollers arrive at once. It is not on a
# hot path, and optimising it is slow.
set_source_files_properties(http_server.cc PROPERTIES
  COMPILE_DEFINITIONS CPPHTTPLIB_LISTEN_BACKLOG=1024 COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
