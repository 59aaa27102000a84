#!/bin/sh
# Generates Go stubs from proto/, and runs main.go. It needs go and protoc.
#
# Usage: tools/with-toolchain examples/go/run.sh HOST:PORT TABLE
set -eu
cd "$(dirname "$0")"

# The protos name no Go package, so each is mapped to ours.
options=paths=source_relative
for file in ../../proto/tollkeeper/v1/*.proto; do
  options="$options,M${file#../../proto/}=example.com/wait/gen/tollkeeper/v1"
done
mkdir -p gen
protoc -I ../../proto ../../proto/tollkeeper/v1/*.proto \
  --plugin=protoc-gen-go="$(go tool -n protoc-gen-go)" --go_out="$options:gen" \
  --plugin=protoc-gen-go-grpc="$(go tool -n protoc-gen-go-grpc)" --go-grpc_out="$options:gen"
exec go run . "$@"
