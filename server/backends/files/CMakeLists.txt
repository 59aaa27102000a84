tollkeeper_library(tollkeeper_backend_files
  SOURCES disk.cc files_backend.cc layout.cc promotion.cc sealing.cc
          s3/attempt.cc s3/backend.cc s3/bucket.cc s3/sealing.cc
  PUBLIC tollkeeper_backends
  PRIVATE tollkeeper_objects)
tollkeeper_backend_kind(tollkeeper_backend_files)
