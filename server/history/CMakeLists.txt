tollkeeper_library(tollkeeper_history
  SOURCES data.cc garbage.cc holds.cc pins.cc reader.cc revert.cc versions.cc
  PUBLIC tollkeeper_archive tollkeeper_sessions)
