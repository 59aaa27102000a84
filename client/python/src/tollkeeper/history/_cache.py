"""Fetched copies on this machine, laid out as the C++ client's data_cache.h says."""

import contextlib
import hashlib
import os
import re
import shutil
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from tollkeeper import api
from tollkeeper._transport.connection import new_request_id
from tollkeeper.errors import ArchiveDamagedError, InternalError, InvalidArgumentError

_SCRATCH = ".partial-"
# A download that is this many seconds old has lost its process.
_ABANDONED = 24 * 3600


def entry_for(cache: Path, listed: api.FileList) -> Path:
    """Where these files belong. It refuses a list whose names could lead anywhere else, so call it
    before the rest."""
    if not re.fullmatch(r"[A-Za-z0-9.]{0,32}", listed.suffix):
        raise InternalError(f"the daemon listed the suffix {listed.suffix!r}")
    key, seen = hashlib.sha256(), {"", ".", ".."}
    for file in listed.files:
        name = file.name
        if _is_folder(listed) and (name in seen or "\0" in name or Path(name).name != name):
            raise InternalError(f"the daemon listed the file {name!r}")
        seen.add(name)
        key.update(f"{name}\0{file.sha256}\n".encode())
    return cache.absolute() / (key.hexdigest() + listed.suffix)


def is_intact(entry: Path, listed: api.FileList) -> bool:
    """Whether the entry holds these files and nothing else. It hashes them all."""
    try:
        # A stray file in a folder would be read as more rows.
        if _is_folder(listed) and (
            entry.is_symlink() or len(os.listdir(entry)) != len(listed.files)
        ):
            return False
        return all(_holds(entry / file.name, file) for file in listed.files)
    except OSError:
        return False


def store(entry: Path, listed: api.FileList, chunks: Iterator[bytes]) -> None:
    """Nobody sees the entry until it is whole and verified. It replaces a damaged one."""
    scratch = entry.parent / (_SCRATCH + new_request_id())
    new = scratch / "new"
    try:
        (new if _is_folder(listed) else scratch).mkdir(parents=True)
        _remove_abandoned(entry.parent)
        for file in listed.files:
            _receive(new / file.name, file, chunks)
        if any(chunks):
            raise _not_as_listed()
        # There is no sync, since every use hashes the entry again.
        try:
            new.replace(entry)
        except OSError:
            # A folder is in the way: another process's copy, or a damaged one.
            if not is_intact(entry, listed):
                with contextlib.suppress(FileNotFoundError):
                    entry.rename(scratch / "damaged")
                new.replace(entry)
    except OSError as error:
        if not is_intact(entry, listed):
            raise InvalidArgumentError(
                f"cannot write to the cache in {entry.parent}: {error.strerror}",
                "the setting data_cache names another folder",
            ) from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _is_folder(listed: api.FileList) -> bool:
    return len(listed.files) != 1 or bool(listed.files[0].name)


def _holds(path: Path, file: api.FileList.File) -> bool:
    found = path.lstat()
    if not stat.S_ISREG(found.st_mode) or found.st_size != file.size_bytes:
        return False
    with path.open("rb") as data:
        return hashlib.file_digest(data, "sha256").hexdigest() == file.sha256


def _receive(path: Path, file: api.FileList.File, chunks: Iterator[bytes]) -> None:
    size, digest = 0, hashlib.sha256()
    with path.open("xb") as out:
        while size < file.size_bytes and (chunk := next(chunks, None)) is not None:
            size += out.write(chunk)
            digest.update(chunk)
    if size != file.size_bytes or digest.hexdigest() != file.sha256:
        raise _not_as_listed()
    path.chmod(path.stat().st_mode & 0o444)


def _remove_abandoned(cache: Path) -> None:
    for path in cache.glob(_SCRATCH + "*"):
        with contextlib.suppress(OSError):
            if path.stat().st_mtime + _ABANDONED < time.time():
                shutil.rmtree(path)


def _not_as_listed() -> ArchiveDamagedError:
    return ArchiveDamagedError(
        "the data that arrived does not match its size and SHA-256",
        "`tollkeeper verify` names what is damaged",
    )
