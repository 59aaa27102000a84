tollkeeper_protos(tollkeeper_version ROOT ${PROJECT_SOURCE_DIR} FILES version.proto)
target_link_libraries(tollkeeper_version PUBLIC tollkeeper_messages)

tollkeeper_library(tollkeeper_core
  SOURCES error.cc names.cc text.cc
  PUBLIC tollkeeper_version
  PRIVATE utf8_range::utf8_validity)
