#!/usr/bin/env bash
# Gates three loads of an Iceberg table, one of which is bad, in a folder that it then removes.
#
# Usage: examples/iceberg/demo.sh BIN [PYTHON]   where PYTHON has pyiceberg[pyarrow,sql-sqlite]
set -euo pipefail

bin=$1
lake=$(mktemp -d)
load=("${2:-python3}" "$(dirname "$0")/load.py" "$lake")
trap 'kill "${daemon:-}" 2>/dev/null && wait; rm -rf "$lake"' EXIT

"${load[@]}" create
cat >"$lake/settings.toml" <<END
default_backend = "lake"

[backends.lake]
kind = "iceberg"
catalog = "sqlite:///$lake/catalog.db"
warehouse = "file://$lake"
END
mkfifo "$lake/ready"
"$bin/tollkeeperd" --home "$lake" --listen 127.0.0.1:0 --http 127.0.0.1:0 >"$lake/ready" 2>"$lake/log" &
daemon=$!
read -r _ _ grpc _ <"$lake/ready" || { cat "$lake/log" >&2; exit 1; }
export TOLLKEEPER_SERVER=${grpc#grpc=}

gate() { "$bin/tollkeeper" run shop.orders --min-rows 1 --unique id -- "${load[@]}" "$@"; }

gate 1 2
# This load repeats a key that is already published, so main never sees it.
gate 2 9 || test $? = 1
gate 3
"${load[@]}" show
