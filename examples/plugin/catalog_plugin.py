"""A custom backend: a table is a list of CSV files, and a SQLite catalog says which ones.

Run it with the stubs of proto/ on PYTHONPATH, as docs/backends.md shows:

    python catalog_plugin.py FOLDER 127.0.0.1:7500
"""

import contextlib
import json
import os
import shutil
import sqlite3
import sys
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
from tollkeeper.v1 import data_pb2 as data
from tollkeeper.v1 import plugin_service_pb2 as api
from tollkeeper.v1 import plugin_service_pb2_grpc as service

Code = grpc.StatusCode

# One row for each session whose fate is settled. `ref` is NULL if it can no longer land, and
# `files` lists the whole table as its publish left it.
SCHEMA = """CREATE TABLE IF NOT EXISTS versions (
    number INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT UNIQUE,
    name TEXT COLLATE NOCASE, ref TEXT, files TEXT)"""

# A revert's sealed ref is this and the earlier session's id. Any other is a file's path.
AS_OF = "as-of:"


class Catalog:
    """Implements BackendPlugin. Each method takes a request and gRPC's context for the call."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        for part in ("staged", "data"):
            (self.folder / part).mkdir(parents=True, exist_ok=True)
        with self.transaction() as catalog:
            catalog.execute(SCHEMA)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with contextlib.closing(sqlite3.connect(self.folder / "catalog.db")) as catalog, catalog:
            catalog.execute("BEGIN IMMEDIATE")
            yield catalog

    def files(self, table: str, session: str | None = None) -> list[str]:
        """The table's files: as they are now, or as that session left them."""
        with self.transaction() as catalog:
            query = """SELECT files FROM versions WHERE name = ? AND session = ifnull(?, session)
                       ORDER BY number DESC"""
            row = catalog.execute(query, [table, session]).fetchone()
            return list(json.loads(row[0])) if row else []

    def outcome(self, version: Any) -> list[str]:
        """The table's files once a sealed version is published."""
        if version.sealed_ref.startswith(AS_OF):
            return self.files(version.table, version.sealed_ref.removeprefix(AS_OF))
        kept = self.files(version.table) if version.mode == data.WRITE_MODE_APPEND else []
        return [*kept, version.sealed_ref]

    @staticmethod
    def base(catalog: sqlite3.Connection, table: str) -> str:
        query = "SELECT max(number) FROM versions WHERE name = ?"
        return str(catalog.execute(query, [table]).fetchone()[0])

    def fence(self, session: str) -> str:
        """Settles the session's fate, and returns the ref that it published, if any."""
        with self.transaction() as catalog:
            catalog.execute("INSERT OR IGNORE INTO versions (session) VALUES (?)", [session])
            query = "SELECT ref FROM versions WHERE session = ?"
            return catalog.execute(query, [session]).fetchone()[0] or ""

    def Describe(self, request: Any, call: Any) -> Any:
        return api.PluginOffers(
            seal=True, restore=True, locate=True, recover=True, list_staged=True, sample=True
        )

    def Create(self, version: Any, call: Any) -> Any:
        if version.format != data.FORMAT_CSV or version.mode == data.WRITE_MODE_REPLACE_CONTEXT:
            call.abort(Code.INVALID_ARGUMENT, "this plugin replaces or appends CSV files")
        staged = self.folder / "staged" / version.session_id
        staged.mkdir(exist_ok=True)
        version.ref = str(staged / "data.csv")
        with self.transaction() as catalog:
            version.state = self.base(catalog, version.table)
        return version

    def Seal(self, request: Any, call: Any) -> Any:
        version = request.version
        if request.HasField("size_bytes") or request.sha256:
            call.abort(Code.INVALID_ARGUMENT, "this plugin verifies no size or hash")
        if Path(version.ref).is_symlink() or not Path(version.ref).is_file():
            call.abort(Code.FAILED_PRECONDITION, f"there is no file at {version.ref}")
        # A new name each time, so that a second seal leaves the first alone.
        sealed = self.folder / "data" / f"{version.session_id}-{uuid.uuid4().hex}.csv"
        shutil.copyfile(version.ref, sealed)
        for path in (sealed, sealed.parent):
            descriptor = os.open(path, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)
        version.sealed_ref = str(sealed)
        return version

    def Restore(self, request: Any, call: Any) -> Any:
        version = request.version
        version.sealed_ref = AS_OF + request.earlier.session_id
        files = self.outcome(version)
        if not files or not all(map(os.path.exists, files)):
            call.abort(Code.NOT_FOUND, f"that version of {version.table} is gone")
        return version

    def Locate(self, request: Any, call: Any) -> Any:
        if request.HasField("published"):
            if not (files := self.files(request.published.table)):
                call.abort(Code.NOT_FOUND, f"{request.published.table} is not published")
            return api.PluginLocation(target={"files": files})
        version = request.version
        files = self.outcome(version)
        written = files if version.sealed_ref.startswith(AS_OF) else [version.sealed_ref]
        location = api.PluginLocation(written={"files": written})
        if version.mode == data.WRITE_MODE_APPEND:
            location.target.files.extend(files)
        return location

    def Publish(self, version: Any, call: Any) -> Any:
        # If another publish gets in before the transaction, the base no longer matches.
        files = json.dumps(self.outcome(version))
        with self.transaction() as catalog:
            query = "SELECT 1 FROM versions WHERE session = ?"
            settled = catalog.execute(query, [version.session_id]).fetchone()
            if not settled and self.base(catalog, version.table) == version.state:
                row = [version.session_id, version.table, version.sealed_ref, files]
                catalog.execute("INSERT INTO versions VALUES (NULL, ?, ?, ?, ?)", row)
        if not self.Recover(version, call).published_ref:
            call.abort(Code.ABORTED, f"{version.table} changed while this session was open")
        self.tidy(version.session_id)
        return version

    def Recover(self, version: Any, call: Any) -> Any:
        version.published_ref = self.fence(version.session_id)
        return version

    def Rollback(self, version: Any, call: Any) -> Any:
        self.tidy(version.session_id)
        return api.PluginRollbackResponse()

    def tidy(self, session: str) -> None:
        """Removes all of the session's files but the one that it published."""
        published = self.fence(session)
        for sealed in self.folder.glob(f"data/{session}-*.csv"):
            if str(sealed) != published:
                sealed.unlink(missing_ok=True)
        shutil.rmtree(self.folder / "staged" / session, ignore_errors=True)

    def ListStaged(self, request: Any, call: Any) -> Any:
        response = api.PluginListStagedResponse()
        for staged in (self.folder / "staged").iterdir():
            with contextlib.suppress(FileNotFoundError):
                response.staged.add(
                    version={"session_id": staged.name, "ref": str(staged)},
                    create_time={"seconds": int(staged.stat().st_mtime)},
                )
        return response

    def Sample(self, request: Any, call: Any) -> Any:
        response = api.PluginSampleResponse()
        match request.WhichOneof("step"):
            case "write":
                rows = "".join(f"{value}\n" for value in ["id", *request.write.ids])
                Path(request.write.version.ref).write_text(rows)
            case "read_table":
                for file in self.files(request.read_table):
                    response.ids.extend(map(int, Path(file).read_text().split()[1:]))
            case "drop_table":
                with self.transaction() as catalog:
                    query = "DELETE FROM versions WHERE name = ? RETURNING ref"
                    for (ref,) in catalog.execute(query, [request.drop_table]).fetchall():
                        if not ref.startswith(AS_OF):
                            Path(ref).unlink()
        return response


def main() -> None:
    folder, address = sys.argv[1:]
    server = grpc.server(ThreadPoolExecutor(16))
    service.add_BackendPluginServicer_to_server(Catalog(Path(folder)), server)
    port = server.add_insecure_port(address)
    server.start()
    print(f"catalog plugin ready on port {port}", flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    main()
