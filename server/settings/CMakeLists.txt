find_package(re2 CONFIG REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)

tollkeeper_library(tollkeeper_settings
  SOURCES section.cc settings.cc
  PUBLIC tollkeeper_core
  PRIVATE re2::re2 tomlplusplus::tomlplusplus)
