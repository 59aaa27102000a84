find_package(OpenSSL REQUIRED)

tollkeeper_library(tollkeeper_access
  SOURCES caller.cc directory.cc gatekeeper.cc rules.cc screen.cc tls.cc
  PUBLIC tollkeeper_sessions
  PRIVATE OpenSSL::SSL tollkeeper_lineage)
