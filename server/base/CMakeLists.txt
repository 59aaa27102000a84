find_package(OpenSSL REQUIRED)

tollkeeper_library(tollkeeper_base
  SOURCES crypto.cc failpoint.cc thread_pool.cc
  PUBLIC tollkeeper_core
  PRIVATE OpenSSL::Crypto)
