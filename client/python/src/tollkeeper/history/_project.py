"""A manifest's reads, and the lockfile beside it. client/cli/project.cc has the same rules."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tollkeeper import _values, api
from tollkeeper._transport.connection import Connection
from tollkeeper.errors import InvalidArgumentError, WrongStateError
from tollkeeper.history._lockfile import Lockfile, ReadKey, key_of, name_of

# The path of a manifest. None is the current folder's.
Manifest = str | os.PathLike[str] | None
_RUN_PIN = "run `tollkeeper pin`"


def manifest_path(manifest: Manifest) -> Path:
    return Path("tollkeeper.toml" if manifest is None else manifest)


@contextlib.contextmanager
def turn(manifest: Manifest) -> Iterator[None]:
    """Waits for others who change the lockfile, and holds them off. The lock is on the folder,
    since the lockfile itself gets replaced. A system that has no locks goes without."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(ImportError, OSError):
            import fcntl

            folder = os.open(manifest_path(manifest).parent, os.O_RDONLY)
            stack.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)
            # A fork would keep the lock past the close.
            stack.callback(fcntl.flock, folder, fcntl.LOCK_UN)
        yield


@dataclass
class Entry:
    """One table and context, which is in the manifest, the lockfile or both."""

    read: api.Read
    declared: bool
    pin: api.Pin | None

    @property
    def mismatch(self) -> str:
        """Why the two files disagree on it, or nothing."""
        if self.pin is None:
            return "it is not in the lockfile"
        if not self.declared:
            return "the manifest no longer reads it"
        pinned = self.pin.read
        same = (self.read.connection, self.read.query) == (pinned.connection, pinned.query)
        return "" if same else "its connection or query has changed since it was pinned"


class Project:
    """If `frozen`, it raises WrongStateError unless the lockfile is there and agrees. Otherwise, if
    `optional`, the current folder need not have a manifest."""

    def __init__(
        self, connection: Connection, manifest: Manifest, frozen: bool, optional: bool = False
    ) -> None:
        self._frozen = frozen
        self._manifest = manifest_path(manifest)
        self.lockfile_path = self._manifest.parent / "tollkeeper.lock"
        self.lockfile = Lockfile.read(self.lockfile_path)
        if frozen and self.lockfile is None:
            raise WrongStateError(f"there is no {self.lockfile_path}", _RUN_PIN)

        pins = self.lockfile.pins if self.lockfile else {}
        entries = {key: Entry(pin.read, False, pin) for key, pin in pins.items()}
        if not optional or frozen or manifest is not None or self._manifest.exists():
            for read in self._declared(connection):
                entries[key_of(read)] = Entry(read, True, pins.get(key_of(read)))
        self.entries: dict[ReadKey, Entry] = {key: entries[key] for key in sorted(entries)}

        for entry in self.entries.values():
            if frozen and entry.mismatch:
                files = f"{self.lockfile_path} does not match {self._manifest}"
                raise WrongStateError(
                    f"{files} on {name_of(entry.read)}: {entry.mismatch}", _RUN_PIN
                )

    def select(self, wanted: api.Read, only_one: bool = False) -> list[Entry]:
        """The declared reads of the table whose contexts include the wanted one."""
        table, context = sought = key_of(wanted)
        found = {
            key: entry
            for key, entry in self.entries.items()
            if entry.declared and key[0] == table and set(context) <= set(key[1])
        }
        if not found:
            raise InvalidArgumentError(
                f"{self._manifest} does not read {name_of(wanted)}", "declare it under [[reads]]"
            )
        if only_one and sought in found:
            return [found[sought]]
        if only_one and len(found) > 1:
            raise _ambiguous(wanted, len(found))
        return list(found.values())

    def resolve(self, wanted: api.Read) -> api.ReadDataRequest:
        """What reading this table and context means: its pin, or else current data. With no
        context, it is the table's only entry."""
        table, context = sought = key_of(wanted)
        entry = self.entries.get(sought)
        if entry is None and not context:
            found = [each for key, each in self.entries.items() if key[0] == table]
            if len(found) > 1:
                raise _ambiguous(wanted, len(found))
            entry = found[0] if found else None
        for key, wider in self.entries.items():
            # The daemon may ignore the further keys, and would then give unpinned data.
            if entry is None and wider.pin and key[0] == table and set(key[1]) <= set(context):
                raise WrongStateError(
                    f"{name_of(wanted)} is not pinned, but {name_of(wider.read)} is",
                    "ask for that, or declare this context under [[reads]]",
                )
        if entry is None and self._frozen:
            raise WrongStateError(
                f"{self.lockfile_path} does not pin {name_of(wanted)}",
                f"declare it under [[reads]], and {_RUN_PIN}",
            )
        if entry is None or entry.pin is None:
            return api.ReadDataRequest(current=entry.read if entry else wanted)
        # Neither the old pin nor unpinned data is what the manifest now asks for.
        if entry.declared and entry.mismatch:
            raise WrongStateError(f"{name_of(entry.read)}: {entry.mismatch}", _RUN_PIN)
        return api.ReadDataRequest(pin=entry.pin)

    def _declared(self, connection: Connection) -> list[api.Read]:
        try:
            content = self._manifest.read_bytes()
        except OSError as error:
            raise InvalidArgumentError(f"cannot read {self._manifest}: {error.strerror}") from None
        name = _values.sentence(self._manifest)
        return list(
            connection.call(api.ParseContractsRequest(content=content, file_name=name)).reads
        )


def _ambiguous(wanted: api.Read, count: int) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"{wanted.table} is read in {count} contexts", "choose one with execution_ctx"
    )
