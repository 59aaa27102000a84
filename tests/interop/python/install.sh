#!/bin/sh
# Makes a virtual environment with the given requirements, and installs packages of client/ in it
# with pip: first from a git URL, then from built wheels, which stay. Every version that was there
# is pinned meanwhile, so a package that needs another one fails.
#
# Usage: install.sh FOLDER "python airflow" REQUIREMENT...
set -eu

venv=$(realpath -m "$1") packages=$2
shift 2
root=$(cd "$(dirname "$0")/../../.." && pwd -P)
tools=$("$root/tools/environment" "$root/tests/interop/python/environment.yml")/bin

"$tools/uv" venv --quiet --clear --seed --python "$tools/python" "$venv"
"$tools/uv" pip install --quiet --compile-bytecode --python "$venv" "$@"
"$tools/uv" pip freeze --quiet --python "$venv" >"$venv/pins.txt"
pip() { "$venv/bin/python" -m pip --quiet --disable-pip-version-check "$@"; }

set --
for package in $packages; do set -- "$@" "git+file://$root#subdirectory=client/$package"; done
pip install --constraint "$venv/pins.txt" "$@"
"$venv/bin/python" -P -c 'import tollkeeper; tollkeeper.NullCheck("id").to_proto()'
case $packages in *airflow*)
  AIRFLOW_HOME=$venv/home "$venv/bin/python" -P -c 'from airflow_tollkeeper import TollkeeperOperator'
  pip uninstall --yes airflow-tollkeeper-provider
esac
pip uninstall --yes tollkeeper-client

for package in $packages; do pip wheel --no-deps --wheel-dir "$venv/wheels" "$root/client/$package"; done
pip install --constraint "$venv/pins.txt" "$venv"/wheels/*.whl
