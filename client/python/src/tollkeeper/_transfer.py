"""Streams a version's bytes to the daemon, and its sealed bytes back."""

import contextlib
import hashlib
import io
import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from tollkeeper import _formats, api
from tollkeeper._transport.connection import Connection, new_request_id, only
from tollkeeper.errors import InternalError, InvalidDataError

_CHUNK_BYTES = 1 << 20
# Gives the data's messages from the first, each time that it is called.
Source = Callable[[], Iterator[api.WriteRequest]]


def seal(
    connection: Connection, session_id: str, source: Source | None = None, checksum: bool = False
) -> api.Session:
    """Seals what `source` gives, or with none, what is at the ref."""
    start = api.WriteRequest(start={"session_id": session_id, "request_id": new_request_id()})
    # gRPC reads the stream on a thread of its own, and would hide these.
    trouble: list[Exception] = []

    def stream() -> Iterator[api.WriteRequest]:
        yield start
        if source is None:
            yield api.WriteRequest(completion={})
            return
        size, digest = 0, hashlib.sha256()
        try:
            for message in source():
                size += len(chunk := message.chunk)
                if checksum:
                    digest.update(chunk)
                yield message
        except Exception as error:
            # A stream with no completion seals nothing.
            trouble.append(error)
            return
        sha256 = digest.hexdigest() if checksum else ""
        yield api.WriteRequest(completion={"size_bytes": size, "sha256": sha256})

    def answer(replies: Iterator[api.Session]) -> api.Session:
        try:
            return only(replies)
        except Exception:
            if trouble:
                raise trouble[0] from None
            raise

    return connection.run(start, answer, stream=stream)


@contextlib.contextmanager
def source_of(data: Any, format: api.Format) -> Iterator[Source]:
    """What cannot be read twice goes to a temporary file, so that any upload can be retried."""
    if isinstance(data, str | os.PathLike):
        path = Path(data)
        parts = _formats.parts_of(path) if path.is_dir() else []
        _check_format((parts or [path])[0], format)
        if parts or path.is_file():
            yield lambda: _parts(parts) if parts else _file(path)
            return
        with path.open("rb") as pipe, source_of(pipe, format) as source:
            yield source
    elif isinstance(data, bytes | bytearray | memoryview):
        yield _from_here(io.BytesIO(data))
    elif isinstance(data, io.BufferedIOBase | io.RawIOBase) and data.seekable():
        yield _from_here(data)
    else:
        with tempfile.TemporaryFile() as spool:
            # A data frame may have a column named "read", but that cannot be called.
            if callable(getattr(data, "read", None)):
                while chunk := data.read(_CHUNK_BYTES):
                    spool.write(chunk.encode() if isinstance(chunk, str) else chunk)
                if chunk is None:
                    raise InvalidDataError("a non-blocking file cannot be uploaded")
            else:
                _formats.write_frame(data, spool, format)
            spool.seek(0)
            yield _from_here(spool)


def _check_format(path: Path, format: api.Format) -> None:
    if (named := _formats.format_by_name(path.name)) not in (None, format):
        has, wants = (_formats.to_word(each or 0) for each in (named, format))
        raise InvalidDataError(
            f"{path} is {has}, but the session stages {wants}", f'open it with format="{has}"'
        )


def _from_here(file: Any) -> Source:
    origin = file.tell()
    # An attempt that was given up may still be reading when the next one starts.
    lock = threading.Lock()

    def messages() -> Iterator[api.WriteRequest]:
        position = origin
        while True:
            with lock:
                file.seek(position)
                chunk = file.read(_CHUNK_BYTES)
            # An empty file is one empty chunk. With none, the daemon would seal what is at the ref.
            if chunk or position == origin:
                yield api.WriteRequest(chunk=chunk)
            if not chunk:
                return
            position += len(chunk)

    return messages


def _file(path: Path) -> Iterator[api.WriteRequest]:
    with path.open("rb") as file:
        before = os.fstat(file.fileno())
        yield from _from_here(file)()
        after = os.fstat(file.fileno())
    if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
        raise InvalidDataError(
            f"{path} changed while it was being sent", "send it once its writer has finished"
        )


def _parts(parts: list[Path]) -> Iterator[api.WriteRequest]:
    for part in parts:
        yield api.WriteRequest(part=part.name)
        yield from _file(part)


def download(connection: Connection, session_id: str, target: Path) -> None:
    """Writes the sealed data to `target`, as a file or as a folder of parts."""

    def save(pieces: Iterator[api.ReadSealedResponse]) -> None:
        file: IO[bytes] | None = None
        part = None
        try:
            for piece in pieces:
                if file is None or piece.part != part:
                    if file:
                        file.close()
                    part = piece.part
                    if Path(part).is_absolute() or ".." in Path(part).parts:
                        raise InternalError(f"the daemon named the part {part!r}")
                    (target / part).parent.mkdir(parents=True, exist_ok=True)
                    file = (target / part).open("wb")
                file.write(piece.chunk)
        finally:
            if file:
                file.close()

    connection.run(api.ReadSealedRequest(session_id=session_id), save)
