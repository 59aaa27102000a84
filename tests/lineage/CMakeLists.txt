find_package(nlohmann_json CONFIG REQUIRED)

tollkeeper_test(lineage_test
  SOURCES cases_test.cc lineage_test.cc
  DEPS tollkeeper_lineage nlohmann_json::nlohmann_json)

add_executable(lineage_bench EXCLUDE_FROM_ALL ../bench/lineage/driver.cc)
target_link_libraries(lineage_bench PRIVATE tollkeeper_lineage nlohmann_json::nlohmann_json)
