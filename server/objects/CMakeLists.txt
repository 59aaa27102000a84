find_package(AWSSDK CONFIG REQUIRED COMPONENTS s3)

tollkeeper_library(tollkeeper_objects
  SOURCES address.cc cache.cc disk.cc driver.cc file_slice.cc s3.cc s3_abilities.cc storage.cc
  PUBLIC tollkeeper_settings
  PRIVATE tollkeeper_base tollkeeper_http aws-cpp-sdk-core aws-cpp-sdk-s3)
