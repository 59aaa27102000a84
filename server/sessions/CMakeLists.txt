find_library(XXHASH_LIBRARY xxhash REQUIRED)

tollkeeper_library(tollkeeper_sessions
  SOURCES audit.cc chunks.cc claims.cc contracts.cc doctor.cc history.cc inputs.cc janitor.cc
          landing.cc lease.cc listing.cc open.cc parts.cc production.cc publish.cc read.cc
          records.cc tables.cc terms.cc write.cc
  PUBLIC tollkeeper_archive tollkeeper_audit tollkeeper_backends tollkeeper_signals
  PRIVATE tollkeeper_contracts tollkeeper_lineage ${XXHASH_LIBRARY})
