find_package(CURL REQUIRED)

tollkeeper_library(tollkeeper_http
  SOURCES client.cc url.cc
  PUBLIC tollkeeper_core
  PRIVATE tollkeeper_base CURL::libcurl)
