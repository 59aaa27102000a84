find_package(nlohmann_json CONFIG REQUIRED)

tollkeeper_library(tollkeeper_archive
  SOURCES archive.cc collect.cc copies.cc read_cache.cc records.cc verify.cc
  PUBLIC tollkeeper_objects
  PRIVATE nlohmann_json::nlohmann_json tollkeeper_base tollkeeper_http)
