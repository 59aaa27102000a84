tollkeeper_protos(tollkeeper_version ROOT ${PROJECT_SOURCE_DIR} FILES version.proto)
target_link_libraries(tollkeeper_version PUBLIC tollkeeper_messages)

tollkeeper_library(tollkeeper_core
  SOURCES error.cc names.cc text.cc
  PUBLIC tollkeeper_version
  PRIVATE utf8_range::utf8_validity)

# The rules over stored records. Backends and audits do without them.
tollkeeper_protos(tollkeeper_records ROOT ${PROJECT_SOURCE_DIR} FILES records.proto)
target_link_libraries(tollkeeper_records PUBLIC tollkeeper_version)

tollkeeper_library(tollkeeper_rules
  SOURCES readiness.cc session.cc verdict.cc
  PUBLIC tollkeeper_core tollkeeper_records)
