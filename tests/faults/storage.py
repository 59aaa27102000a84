"""Each backend's storage, as its writers and readers see it: with no daemon in between.

`write` fills a session's ref. `read` returns the contents that production shows, of which there are
two while a file changes its format. Both raise Unreachable if a fault is in the way.
"""

import contextlib
import json
import os
import queue
import warnings
from pathlib import Path

import psycopg2
import pyarrow as pa
from faults.loads import TARGETS, Row, content_of
from pyiceberg.catalog import load_catalog
from pyiceberg.exceptions import CommitFailedException, ValidationException
from sqlalchemy.exc import SQLAlchemyError

SUFFIXES = (".csv", ".jsonl")
# Stands for a file that cannot be parsed.
TORN = Row("torn", 0, None)


class Unreachable(Exception):
    pass


@contextlib.contextmanager
def unreachable_on(*errors):
    try:
        yield
    except errors as error:
        raise Unreachable(str(error)) from error


def tables_of(backend):
    return sorted({target.table for target in TARGETS if target.backend == backend})


def encode(rows, suffix):
    if suffix == ".jsonl":
        return "".join(json.dumps(row._asdict()) + "\n" for row in rows).encode()
    lines = [f"{row.load},{row.id},{row.amount or ''}\n" for row in rows]
    return "".join(["load,id,amount\n", *lines]).encode()


def decode(data, suffix):
    try:
        lines = data.decode().splitlines()
        if suffix == ".jsonl":
            return [Row(**json.loads(line)) for line in lines] or [TORN]
        fields = (line.split(",") for line in lines[1:])
        return [Row(load, int(n), int(a) if a else None) for load, n, a in fields] or [TORN]
    except ValueError:
        return [TORN]


def parts_of(load):
    """The bytes of a load's files, by name. A lone file has none."""
    if not load.is_folder:
        return {"": encode(load.rows, load.suffix)}
    return {f"part-{n}{load.suffix}": encode(load.rows[n::2], load.suffix) for n in range(2)}


class Files:
    def __init__(self, staging, publish):
        self.staging, self.publish = staging, publish

    def settings(self, _url):
        return {"kind": "files", "staging": self.staging, "publish": self.publish}

    def path(self, target, suffix=".csv"):
        stem = f"{target.table}/ds={target.day}/data" if target.day else target.table
        return self.publish / (stem + suffix)

    def write(self, session, load):
        with unreachable_on(FileNotFoundError):
            if load.is_folder:
                Path(session.ref).mkdir()
            for name, data in parts_of(load).items():
                Path(session.ref, name).write_bytes(data)

    def write_late(self, session, load):
        path = Path(session.ref)
        with unreachable_on(FileNotFoundError):
            (path / f"part-0{load.suffix}" if path.is_dir() else path).write_bytes(
                encode(load.late_rows, load.suffix)
            )

    def read(self, target):
        paths = [self.path(target, suffix) for suffix in SUFFIXES]
        # A publish may replace a folder while its parts are being opened, so look again afterwards.
        while True:
            with contextlib.ExitStack() as stack, contextlib.suppress(FileNotFoundError):
                files = {path: os.open(path, os.O_RDONLY) for path in paths if path.exists()}
                for file in files.values():
                    stack.callback(os.close, file)
                contents = [self._read(file, path.suffix) for path, file in files.items()]
                opened = {path: os.fstat(file).st_ino for path, file in files.items()}
                if opened == {path: path.stat().st_ino for path in paths if path.exists()}:
                    return contents or [()]

    @staticmethod
    def _read(file, suffix):
        path = Path(f"/proc/self/fd/{file}")
        parts = list(path.iterdir()) if path.is_dir() else [path]
        return content_of(row for part in parts for row in decode(part.read_bytes(), suffix))

    def leftovers(self):
        doubles = [t for t in TARGETS if all(self.path(t, s).exists() for s in SUFFIXES)]
        return [
            *(f"the staging file {path}" for path in self.staging.glob("*")),
            *(f"the staging file {path}" for path in self.publish.glob(".*")),
            *(f"an old format of {target}" for target in doubles),
        ]


class Warehouse:
    def __init__(self, url):
        self._url = url
        self._idle = queue.SimpleQueue()
        for table in tables_of("warehouse"):
            self.sql(f"CREATE TABLE {table} (load text, id int, amount int, ds text)")

    def settings(self, _url):
        return {"kind": "postgres", "connection": "database", "mode": "replace-context"}

    def close(self):
        while not self._idle.empty():
            self._idle.get().close()

    def sql(self, statement, values=None):
        with unreachable_on(psycopg2.Error):
            try:
                connection = self._idle.get_nowait()
            except queue.Empty:
                connection = psycopg2.connect(self._url)
                connection.autocommit = True
            with connection.cursor() as cursor:
                cursor.execute(statement, values)
                rows = cursor.fetchall() if cursor.description else []
            self._idle.put(connection)
            return rows

    def write(self, session, load):
        self._insert(session.ref, load.rows, load.target)

    def write_late(self, session, load):
        self._insert(session.sealed_ref, load.late_rows, load.target)

    def _insert(self, table, rows, target):
        slots = ", ".join(["%s"] * len(rows))
        self.sql(f"INSERT INTO {table} VALUES {slots}", [(*row, target.day) for row in rows])

    def read(self, target):
        rows = self.sql(f"SELECT load, id, amount FROM {target.table} WHERE ds = %s", [target.day])
        return [content_of(map(Row._make, rows))]

    def leftovers(self):
        staged = "SELECT tablename FROM pg_tables WHERE tablename ~ '^(staged|sealed)_'"
        return [f"the staging table {name}" for (name,) in self.sql(staged)]


class Lake:
    SCHEMA = pa.schema([("load", pa.string()), ("id", pa.int64()), ("amount", pa.int64())])

    def __init__(self, url, folder):
        (folder / "lake").mkdir()
        self._warehouse = f"file://{folder}/lake"
        uri = url.replace("postgresql:", "postgresql+psycopg2:")
        self.catalog = load_catalog("default", uri=uri, warehouse=self._warehouse)
        self.catalog.create_namespace("shop")
        for table in tables_of("lake"):
            self.catalog.create_table(table, self.SCHEMA)
        self._last_read = {}
        warnings.filterwarnings("ignore", "Delete operation did not match")

    def settings(self, url):
        return {"kind": "iceberg", "catalog": url, "warehouse": self._warehouse}

    def close(self):
        self.catalog.engine.dispose()

    def write(self, session, load):
        self._commit(session, load.rows, load.appends)

    def write_late(self, session, load):
        self._commit(session, load.late_rows, appends=True)

    def arrow(self, rows):
        return pa.Table.from_pylist([row._asdict() for row in rows], self.SCHEMA)

    def _commit(self, session, rows, appends):
        # PyIceberg raises ValueError if another branch took its sequence number.
        with unreachable_on(
            SQLAlchemyError, CommitFailedException, ValidationException, ValueError
        ):
            table = self.catalog.load_table(session.table)
            (table.append if appends else table.overwrite)(self.arrow(rows), branch=session.ref)

    def read(self, target):
        with unreachable_on(SQLAlchemyError):
            table = self.catalog.load_table(target.table)
        # A scan is dear, and a snapshot never changes.
        snapshot, content = self._last_read.get(target, (None, ()))
        if snapshot != table.metadata.current_snapshot_id:
            content = content_of(Row(**row) for row in table.scan().to_arrow().to_pylist())
            self._last_read[target] = (table.metadata.current_snapshot_id, content)
        return [content]

    def expire(self, target, before):
        with unreachable_on(CommitFailedException):
            table = self.catalog.load_table(target.table)
            table.maintenance.expire_snapshots().older_than(before).commit()

    def leftovers(self):
        with unreachable_on(SQLAlchemyError):
            refs = {table: self.catalog.load_table(table).refs() for table in tables_of("lake")}
        return [
            f"the ref {ref} of {table}" for table in refs for ref in refs[table] if ref != "main"
        ]
