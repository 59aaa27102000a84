tollkeeper_library(tollkeeper_signals
  SOURCES board.cc dependencies.cc feed.cc ledger.cc wait.cc waiters.cc webhook.cc
  PUBLIC tollkeeper_settings tollkeeper_store
  PRIVATE tollkeeper_http)
