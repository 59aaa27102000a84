tollkeeper_library(tollkeeper_backend_plugin_channel GRPC
  SOURCES channel.cc
  PUBLIC tollkeeper_backends
  PRIVATE gRPC::grpc++)

tollkeeper_library(tollkeeper_backend_plugin
  SOURCES location.cc plugin_backend.cc
  PRIVATE tollkeeper_backend_plugin_channel)
tollkeeper_backend_kind(tollkeeper_backend_plugin)
