"""Creates, moves and mends a project's pins."""

import contextlib
import logging

from tollkeeper import api
from tollkeeper._transport.connection import Connection
from tollkeeper.errors import ArchiveDamagedError, NotFoundError, TollkeeperError
from tollkeeper.history._lockfile import Lockfile, key_of, name_of
from tollkeeper.history._project import Entry, Project

log = logging.getLogger("tollkeeper")


class Pinning:
    """One change to a lockfile, which is written whole or not at all."""

    def __init__(self, connection: Connection, project: Project, frozen: bool = False) -> None:
        self._connection = connection
        self._project = project
        self._frozen = frozen
        old = project.lockfile
        self._lockfile = Lockfile(old.project, dict(old.pins)) if old else Lockfile()

    def run(self, entries: list[Entry], move: bool, version: str = "") -> list[api.Pin]:
        """With `move`, even sound pins go to `version`, or to the current data if that is empty."""
        try:
            for entry in entries:
                self._pin(entry, move, version)
            if self._lockfile != self._project.lockfile:
                self._lockfile.write(self._project.lockfile_path)
        except BaseException:
            # Without a lockfile to name their project, nobody would ever let these pins go.
            if self._project.lockfile is None:
                for pin in self._lockfile.pins.values():
                    with contextlib.suppress(TollkeeperError):
                        request = api.DeletePinRequest(table=pin.read.table, pin_id=pin.id)
                        self._connection.call(request)
            raise
        return self._lockfile.sorted_pins()

    def _pin(self, entry: Entry, move: bool, version: str) -> None:
        key = key_of(entry.read)
        if not entry.declared:
            del self._lockfile.pins[key]
        elif move or entry.pin is None or entry.mismatch:
            self._lockfile.pins[key] = self._create(entry.read, version)
        else:
            checked = self._connection.call(api.CheckPinRequest(pin=entry.pin))
            if checked.state == api.CheckPinResponse.STATE_BROKEN:
                self._lockfile.pins[key] = self._mend(entry.read, entry.pin, checked.details)
            elif not checked.held:
                current = checked.state == api.CheckPinResponse.STATE_CURRENT
                self._lockfile.pins[key] = self._hold_again(entry.read, entry.pin, current)

    def _hold_again(self, read: api.Read, old: api.Pin, current: bool) -> api.Pin:
        """It may have been let go from another branch, and last only until the next collection."""
        if old.version or current:
            with contextlib.suppress(TollkeeperError):
                return self._mend(read, old, "")
        log.warning(
            "this daemon does not hold the pin of %s, so its data may be removed", name_of(read)
        )
        return old

    def _create(self, read: api.Read, version: str) -> api.Pin:
        request = api.CreatePinRequest(read=read, version=version, project=self._lockfile.project)
        pin: api.Pin = self._connection.call(request)
        # The lockfile is compared with the manifest, so it keeps the manifest's words.
        pin.read.CopyFrom(read)
        return pin

    def _mend(self, read: api.Read, old: api.Pin, why: str) -> api.Pin:
        """Asks for a broken pin's own version again, which completes a partial copy."""
        if not self._frozen:
            with contextlib.suppress(NotFoundError):
                pin = self._create(read, old.version)
                if (pin.version, pin.archive_id) == (old.version, old.archive_id):
                    return pin
                why += "; its source now holds other data"
        raise ArchiveDamagedError(
            f"the pin of {name_of(read)} is broken: {why}",
            "restore the archive, or move the pin with `tollkeeper update`",
        )
