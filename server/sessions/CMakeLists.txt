find_library(XXHASH_LIBRARY xxhash REQUIRED)

tollkeeper_library(tollkeeper_sessions
  SOURCES audit.cc chunks.cc claims.cc contracts.cc doctor.cc group.cc history.cc inputs.cc
          janitor.cc lease.cc listing.cc open.cc parts.cc production.cc publish.cc records.cc
          tables.cc write.cc
  PUBLIC tollkeeper_archive tollkeeper_audit tollkeeper_backends tollkeeper_signals
  PRIVATE tollkeeper_contracts tollkeeper_lineage ${XXHASH_LIBRARY})
