tollkeeper_library(tollkeeper_backend_contract
  SOURCES contract.cc trial.cc
  PUBLIC tollkeeper_backends)
