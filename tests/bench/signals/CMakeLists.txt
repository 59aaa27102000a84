tollkeeper_protos(etcd_messages ROOT ${PROJECT_SOURCE_DIR} FILES etcd.proto)
target_link_libraries(etcd_messages PUBLIC tollkeeper_messages)

add_executable(signals_load load.cc)
target_link_libraries(signals_load PRIVATE etcd_messages tollkeeper_services)
tollkeeper_precompiled(signals_load grpc)
set_target_properties(etcd_messages signals_load PROPERTIES EXCLUDE_FROM_ALL ON)
