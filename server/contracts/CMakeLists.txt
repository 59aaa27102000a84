find_package(re2 CONFIG REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)

tollkeeper_library(tollkeeper_contracts
  SOURCES dbt.cc dbt_tests.cc draft.cc field.cc manifest.cc odcs.cc odcs_quality.cc odcs_types.cc
          parse.cc rules.cc toml.cc yaml.cc
  PUBLIC tollkeeper_audit tollkeeper_core
  PRIVATE tollkeeper_lineage re2::re2 tomlplusplus::tomlplusplus yaml-cpp::yaml-cpp)
