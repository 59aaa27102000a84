"""Keeps what this version stores, for later ones to open. Run it as `make compatibility-record`."""

import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from compatibility.breaking import descriptors
from google.protobuf.json_format import MessageToDict
from support.api import BAD, GOOD, MONDAY, NEWER, NOT_NULL, TUESDAY, Api
from support.daemon import Daemon
from support.history import publish_folder
from support.postgres import Postgres

# Nothing may expire, however long after it is opened.
SETTINGS = 'store.retention = "36500d"\nsessions.max_lease = "36500d"\n'
MANIFEST = '[[reads]]\ntable = "sales"\n\n[[reads]]\ntable = "parts"\n'
TABLES = ["sales", "parts", "daily", "report", "refused", "pending"]


def fill(api, project):
    """Leaves a record of every kind that a daemon with no webhook stores."""
    api.ApplyContracts(contracts=[{"table": "sales", "checks": [NOT_NULL]}])
    api.AddDependencies(dependencies=[{"upstream": "sales", "downstream": "report"}])
    api.publish(data=GOOD, run_key="first")
    publish_folder(api, table="parts")
    (project / "tollkeeper.toml").write_text(MANIFEST)
    api.daemon("pin", cwd=project).expect(0)
    api.EmitSignal(table="report", metadata={"by": "hand"}, request_id="emit")
    for data in (GOOD + b"3,30\n", NEWER, GOOD + b"4,40\n", GOOD + b"5,50\n"):
        api.publish(data=data)
    api.Revert(table="sales")
    for day in (MONDAY, TUESDAY):
        api.publish("daily", context=day)
    api.WithdrawSignal(table="daily", context=TUESDAY, details="late")
    api.audited("refused", BAD)
    api.OpenSession(table="pending", lease={"seconds": 36500 * 86400})


def answers(api):
    """All that the API says of the store."""
    replies = {
        name: getattr(api, name)()
        for name in ("ListSessions", "ListSignals", "ListContracts", "ListDependencies", "ListPins")
    }
    for table in TABLES:
        for name in ("ListVersions", "ListAudits"):
            replies[f"{name} {table}"] = getattr(api, name)(table=table)
    replies |= {f"event {number}": event for number, event in enumerate(api.events())}
    return {
        name: MessageToDict(reply, preserving_proto_field_name=True)
        for name, reply in replies.items()
    }


def record(out, store):
    out.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as home, Daemon(home, SETTINGS, store=store) as daemon:
        api = Api(daemon)
        fill(api, out)
        (out / "answers.json").write_text(json.dumps(answers(api), sort_keys=True) + "\n")
        for folder in ("archive", "published"):
            shutil.copytree(daemon.home / folder, out / folder)
        if store:
            dump = ["pg_dump", "--no-owner", "--format=custom", "--file", out / "store.dump", store]
            subprocess.run(dump, check=True)
        else:
            with closing(sqlite3.connect(daemon.home / "tollkeeper.db")) as database:
                database.execute("VACUUM INTO ?", [str(out / "tollkeeper.db")])


if __name__ == "__main__":
    version = Path(sys.argv[1])
    version.mkdir()
    (version / "api.binpb").write_bytes(descriptors().SerializeToString(deterministic=True))
    record(version / "sqlite", None)
    with Postgres() as postgres:
        record(version / "postgres", postgres.new_database())
