tollkeeper_protos(tollkeeper_health ROOT ${PROJECT_SOURCE_DIR} FILES health.proto)
target_link_libraries(tollkeeper_health PUBLIC tollkeeper_messages)

tollkeeper_library(tollkeeper_api GRPC
  SOURCES admin_service.cc backends_service.cc calls.cc contracts_service.cc credentials.cc
          history_service.cc lineage_service.cc quota.cc server.cc session_streams.cc
          sessions_service.cc signals_service.cc watch_stream.cc
  PUBLIC tollkeeper_access tollkeeper_history
  PRIVATE gRPC::grpc++_reflection tollkeeper_backend_contract tollkeeper_contracts
          tollkeeper_health tollkeeper_lineage tollkeeper_services)
