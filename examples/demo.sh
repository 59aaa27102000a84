#!/usr/bin/env bash
# Shows the gate at work, on a private daemon and a generated sample. It leaves nothing behind.
#
# Usage: examples/demo.sh BIN_DIR
set -euo pipefail

PATH="$(cd "${1:?usage: examples/demo.sh BIN_DIR}" && pwd):$PATH"
scratch=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT
cd "$scratch"

# Keeps the user's own settings out of it.
unset "${!TOLLKEEPER_@}"
export TOLLKEEPER_HOME="$scratch/home" TOLLKEEPER_SYSTEM_SETTINGS=/dev/null

say() { printf '\n== %s\n' "$*"; }

fail() {
  echo "The demo went wrong: $*" >&2
  exit 1
}

# expect CODE COMMAND...: shows a command, runs it, and insists on its exit code.
expect() {
  local wanted=$1 code=0
  shift
  echo "\$ $*"
  "$@" || code=$?
  [[ $code == "$wanted" ]] || fail "exit code $code, not $wanted"
}

# sample FLAWED: 50,000 orders. If FLAWED is 1, a few are as a broken export would leave them.
sample() {
  awk -v flawed="$1" 'BEGIN {
    split("placed shipped returned", statuses)
    print "order_id,customer_id,amount,status"
    for (i = 1; i <= 50000; i++) {
      id = flawed && i == 31000 ? i - 1 : i
      customer = flawed && i % 16000 == 1206 ? "" : 1 + i * 7919 % 4000
      sign = flawed && i == 42424 ? "-" : ""
      printf "%d,%s,%s%d.%02d,%s\n", id, customer, sign, 1 + i * 37 % 400, i % 100, statuses[1 + i % 3]
    }
  }'
}
sample 0 >sales.csv
sample 1 >broken.csv
sed -n 1,40001p sales.csv >yesterday.csv

say "A daemon starts, on its embedded store."
mkfifo ready
tollkeeperd --listen 127.0.0.1:0 --http 127.0.0.1:0 >ready 2>daemon.log &
exec 3<ready
read -r -t 60 line <&3 || fail "the daemon did not start: $(cat daemon.log)"
echo "$line"
address=${line#*grpc=}
export TOLLKEEPER_SERVER=${address%% *}

say "The pipeline's tollkeeper.toml says what a good load looks like."
tee tollkeeper.toml <<'TOML'
[tables.sales]
checks = [
  { min_rows = 1000 },
  { unique = "order_id" },
  { not_null = "customer_id" },
  { expect = "amount > 0" },
  { accepted_values = "status", values = ["placed", "shipped", "returned"] },
]
TOML
tollkeeper publish sales yesterday.csv --ctx ds=2026-01-14 >/dev/null 2>&1 ||
  fail "yesterday's load was not published"
production() { (cd home/published && find . -type f -exec cksum {} + | sort); }
before=$(production)

say "Yesterday's sales are in production. A consumer blocks on today's."
echo '$ tollkeeper wait sales --ctx ds=2026-01-15 &'
tollkeeper wait sales --ctx ds=2026-01-15 >consumer.log 2>&1 &
consumer=$!

say "A bad load is refused."
expect 1 tollkeeper publish sales broken.csv --ctx ds=2026-01-15

say "Production is untouched, and the consumer still waits."
[[ $(production) == "$before" ]] || fail "production changed"
kill -0 "$consumer" || fail "the consumer woke too early"
expect 0 ls home/published/sales
expect 1 tollkeeper signal get sales --ctx ds=2026-01-15

say "A good load is published."
expect 0 tollkeeper publish sales sales.csv --ctx ds=2026-01-15
cmp sales.csv home/published/sales/ds=2026-01-15/data.csv || fail "the published bytes differ"

say "The consumer wakes."
wait "$consumer" || fail "the consumer gave up: $(cat consumer.log)"
cat consumer.log
