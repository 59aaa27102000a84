find_package(OpenSSL REQUIRED)

tollkeeper_library(tollkeeper_base
  SOURCES address.cc copy_file.cc crypto.cc failpoint.cc hash_file.cc log.cc seat.cc thread_pool.cc
  PUBLIC tollkeeper_core
  PRIVATE absl::log_initialize OpenSSL::Crypto)
