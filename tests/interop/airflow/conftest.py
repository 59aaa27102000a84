"""A real Airflow on loopback, with a scheduler and a triggerer, beside a real daemon."""

import contextlib
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from importlib import metadata
from pathlib import Path

import pytest
from support.daemon import ROOT, Daemon, eventually
from support.postgres import Postgres, free_port
from tollkeeper import Options, Tollkeeper

MAJOR = int(metadata.version("apache-airflow").partition(".")[0])
HERE = Path(__file__).parent
ENDED = ("success", "failed", "skipped", "upstream_failed")
# Keeps the tests that import Airflow out of the user's home.
os.environ["AIRFLOW_HOME"] = (_home := tempfile.TemporaryDirectory()).name

WAREHOUSE = """
CREATE TABLE source (id int, day text);
INSERT INTO source VALUES (1, '2026-01-15'), (2, '2026-01-15');
CREATE TABLE inserted (LIKE source); CREATE TABLE deleted AS TABLE source;
CREATE TABLE rejected (LIKE source); CREATE TABLE untouched AS TABLE source;
CREATE TABLE direct (LIKE source); CREATE TABLE grouped (LIKE source);
CREATE TABLE good AS TABLE source; CREATE TABLE bad AS TABLE source;
"""
BACKENDS = """
[connections.dw]
url = "{url}"
[backends.pg]
kind = "postgres"
connection = "dw"
[backends.direct]
kind = "passthrough"
connection = "dw"
"""
# Writes a row to wherever its configuration says, as a Spark job would.
SPARK = r"""#!/bin/sh
for word; do
  case $word in spark.tollkeeper.ref=*) printf 'id\n1\n' >"${word#*=}" ;; esac
done
"""


class Airflow:
    major = MAJOR

    def __init__(self, home, database, warehouse, daemon):
        self.home, self.database, self.warehouse, self.daemon = home, database, warehouse, daemon
        self.tk = Tollkeeper(Options((daemon.address,)))
        self.port = free_port()
        self.processes = {}
        shutil.copytree(HERE / "dags", home / "dags")
        if MAJOR >= 3:
            shutil.copytree(ROOT / "examples/airflow", home / "dags", dirs_exist_ok=True)
        for folder in ("bin", "notes"):
            (home / folder).mkdir()
        for name in ("spark-submit", "spark-sql"):
            (home / "bin" / name).write_text(SPARK)
            (home / "bin" / name).chmod(0o755)
        settings = {
            "CORE__EXECUTOR": "LocalExecutor",
            "CORE__PARALLELISM": "4",
            "CORE__LOAD_EXAMPLES": "False",
            "CORE__DAGBAG_IMPORT_TIMEOUT": "300",
            "CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{self.port}/execution/",
            "WORKERS__EXECUTION_API_TIMEOUT": "60",
            "API_AUTH__JWT_SECRET": secrets.token_hex(64),
            "DATABASE__SQL_ALCHEMY_CONN": database.replace("://", "+psycopg2://"),
            "SCHEDULER__MIN_FILE_PROCESS_INTERVAL": "600",
            "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "600",
        }
        self.env = {
            **daemon.env,
            **{f"AIRFLOW__{name}": value for name, value in settings.items()},
            "PATH": f"{home}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "AIRFLOW_HOME": str(home),
            "AIRFLOW_CONN_TOLLKEEPER_DEFAULT": f"tollkeeper://{daemon.address}",
            "AIRFLOW_CONN_DW": warehouse.replace("postgresql:", "postgres:"),
            "AIRFLOW_CONN_SPARK": json.dumps({"conn_type": "spark", "host": "local"}),
        }

    def run(self, *words):
        done = subprocess.run(["airflow", *words], env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self, name, *flags):
        with (self.home / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                ["airflow", name, *flags], env=self.env, stdout=log, stderr=log, process_group=0
            )

    def kill(self, name):
        process = self.processes.pop(name)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def sql(self, query):
        return Postgres.sql(self.database, query)

    def rows(self, table):
        return Postgres.sql(self.warehouse, f"SELECT id FROM {table} ORDER BY id").split()

    def unpause(self, dag):
        def probe():
            assert not (broken := self.sql("SELECT stacktrace FROM import_error")), broken
            return self.sql(f"UPDATE dag SET is_paused = false WHERE dag_id = '{dag}' RETURNING 1")

        self.until(probe)

    def reaches(self, task, *states, dag="scenarios"):
        """Waits for a task to be in one of the states, or to end, and returns its state."""

        def probe():
            where = f"dag_id = '{dag}' AND task_id = '{task}'"
            found = set(
                self.sql(f"SELECT coalesce(state, '-') FROM task_instance WHERE {where}").split()
            )
            return " ".join(sorted(found)) if found <= {*states, *ENDED} else ""

        return self.until(probe)

    def until(self, probe):
        return eventually(lambda: probe() or time.sleep(0.5), 600)

    def xcom(self, task, key="return_value", dag="scenarios"):
        value = "value" if MAJOR >= 3 else "convert_from(value, 'UTF8')"
        where = f"dag_id = '{dag}' AND task_id = '{task}' AND key = '{key}'"
        lines = self.sql(f"SELECT {value} FROM xcom WHERE {where} ORDER BY timestamp").splitlines()
        return json.loads(lines[-1]) if lines else None

    def notes(self, name):
        """What the scenarios wrote down under this name, line by line."""
        file = self.home / "notes" / name
        return file.read_text().splitlines() if file.exists() else []

    def failure(self, task):
        assert self.reaches(task) == "failed"
        return " ".join(self.until(lambda: self.notes(f"{task}.error")))


@pytest.fixture(scope="session")
def airflow(postgres, tmp_path_factory):
    warehouse = postgres.new_database()
    postgres.sql(warehouse, WAREHOUSE)
    with Daemon(tmp_path_factory.mktemp("daemon"), BACKENDS.format(url=warehouse)) as daemon:
        airflow = Airflow(tmp_path_factory.mktemp("af"), postgres.new_database(), warehouse, daemon)
        airflow.run("db", "migrate")
        try:
            if MAJOR >= 3:
                listen = ["--host", "127.0.0.1", "--port", str(airflow.port)]
                airflow.start("api-server", *listen, "--apps", "execution", "--workers", "1")
                airflow.start("dag-processor")
                airflow.until(lambda: _answers(airflow.port))
            airflow.start("scheduler", "--skip-serve-logs")
            airflow.start("triggerer", "--skip-serve-logs")
            yield airflow
        finally:
            for name in list(airflow.processes):
                airflow.kill(name)
            states = "SELECT dag_id, task_id, state, try_number FROM task_instance ORDER BY 1, 2"
            (airflow.home / "tasks.log").write_text(airflow.sql(states))


def _answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
