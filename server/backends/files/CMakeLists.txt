tollkeeper_library(tollkeeper_backend_files
  SOURCES disk.cc files_backend.cc layout.cc promotion.cc sealing.cc
  PUBLIC tollkeeper_backends)
tollkeeper_backend_kind(tollkeeper_backend_files)
