"""Pinned or current data, as verified files on this machine."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tollkeeper import _formats, _values, api
from tollkeeper._transport.connection import Connection
from tollkeeper.errors import InternalError, InvalidArgumentError, UnsupportedError
from tollkeeper.history import _cache


class Data:
    """What `load` gives. A copy is path-like. A tag or a Delta version has no files: read it with
    the table's own engine, at `version` or from `sql`.

    The `to_` methods pass their keywords to the library's own reader.
    """

    def __init__(self, header: api.ReadDataResponse.Header, cache: Path) -> None:
        pin = header.pin
        self.table_name = pin.read.table
        self.execution_ctx = dict(pin.read.context)
        # False for current data.
        self.pinned = bool(pin.id)
        # "copy", "tag" or "time_travel".
        self.kind = _values.word(api.Pin.Kind, "KIND_", pin.kind)
        self.version = pin.version
        # "csv", "parquet" or "jsonl", for a copy.
        self.format = _formats.to_word(header.files.format)
        self._entry = _cache.entry_for(cache, header.files) if self.kind == "copy" else None
        # What to select from, such as `sales VERSION AS OF 3`. Empty for a copy.
        self.sql = "" if self._entry else _time_travel_sql(pin)

    @property
    def path(self) -> Path:
        """A read-only file, or a folder of parts."""
        if self._entry is None:
            raise UnsupportedError(f"{self.table_name} has no copy", f"select from {self.sql}")
        return self._entry

    @property
    def files(self) -> list[Path]:
        """The files that hold rows, without markers such as _SUCCESS."""
        return _formats.parts_of(self.path) if self.path.is_dir() else [self.path]

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return self.sql or str(self.path)

    def __repr__(self) -> str:
        return f"<Data of {self.table_name}: {self}>"

    def to_pandas(self, **options: Any) -> Any:
        import pandas

        if self.format == "parquet":
            read = pandas.read_parquet
        elif self.format == "jsonl":
            read, options = pandas.read_json, {"lines": True, "precise_float": True, **options}
        else:
            read = pandas.read_csv
        return pandas.concat([read(file, **options) for file in self.files], ignore_index=True)

    def to_polars(self, **options: Any) -> Any:
        import polars

        if self.format == "parquet":
            read = polars.read_parquet
        else:
            read = polars.read_ndjson if self.format == "jsonl" else polars.read_csv
            options = {"infer_schema_length": None, **options}
        frames = []
        for file in self.files:
            # Polars would take a path for a pattern.
            with file.open("rb") as opened:
                frames.append(read(opened, **options))
        return polars.concat(frames, how="diagonal_relaxed")

    def to_arrow(self, **options: Any) -> Any:
        import pyarrow.csv
        import pyarrow.json
        import pyarrow.parquet

        if self.format == "parquet":
            read, options = pyarrow.parquet.read_table, {"partitioning": None, **options}
        else:
            read = pyarrow.json.read_json if self.format == "jsonl" else pyarrow.csv.read_csv
        tables = [read(file, **options) for file in self.files]
        return pyarrow.concat_tables(tables, promote_options="permissive")


def fetch(connection: Connection, request: api.ReadDataRequest) -> Data:
    """Brings a copy into the cache, unless it is there. Either way, it has just been hashed."""
    cache = connection.options.data_cache

    def receive(replies: Iterator[api.ReadDataResponse]) -> Data | None:
        # Before the header, only heartbeats come.
        header = next((reply.header for reply in replies if reply.HasField("header")), None)
        if header is None:
            return None
        data = Data(header, cache)
        if data.kind == "copy" and not _cache.is_intact(data.path, header.files):
            if request.header_only:
                return None
            _cache.store(data.path, header.files, (reply.chunk for reply in replies))
        return data

    # A pin's header is cheap. That of current data may cost an export, so it is asked for once.
    for header_only in (True, False) if request.HasField("pin") else (False,):
        request.header_only = header_only
        if data := connection.run(request, receive):
            return data
    raise InternalError("the daemon's reply has no header")


def _time_travel_sql(pin: api.Pin) -> str:
    """A pin may come from a lockfile, so none of its text reaches the SQL as it is."""
    if not re.fullmatch("-?[0-9]{1,19}", pin.version):
        raise InvalidArgumentError(
            f"the version {pin.version!r} of {pin.read.table} is not a number"
        )
    name = ".".join(
        part if part.isascii() and part.isidentifier() else "`" + part.replace("`", "``") + "`"
        for part in pin.read.table.split(".")
    )
    # Trino needs the FOR, and Databricks documents the clause without it.
    clause = "FOR VERSION AS OF" if pin.kind == api.Pin.KIND_TAG else "VERSION AS OF"
    return f"{name} {clause} {pin.version}"
