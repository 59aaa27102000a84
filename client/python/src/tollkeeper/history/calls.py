"""The client's methods for versions, pins and the archive."""

import itertools
import logging

from tollkeeper import _values, api
from tollkeeper._transport.connection import Connection
from tollkeeper._values import Context
from tollkeeper.checks.base import CheckReport
from tollkeeper.errors import AuditFailedError, InvalidArgumentError, WrongStateError
from tollkeeper.history._pinning import Pinning
from tollkeeper.history._project import Entry, Manifest, Project, turn
from tollkeeper.history.data import Data, fetch
from tollkeeper.history.values import Pin, PinStatus, Version

log = logging.getLogger("tollkeeper")


class HistoryCalls:
    """A part of `Tollkeeper`. Each method does what the command of its name does.

    `manifest` is by default tollkeeper.toml in the current folder, and the lockfile is beside it.
    With `frozen`, a call changes no pin, and raises WrongStateError unless the two files agree.
    """

    _connection: Connection

    def history(
        self, table: str, execution_ctx: Context | None = None, *, limit: int | None = 100
    ) -> list[Version]:
        """The publishes whose contexts have these entries, newest first."""
        request = api.ListVersionsRequest(table=table, context=_values.context(execution_ctx))
        versions = (each for page in self._connection.pages(request) for each in page.versions)
        return [Version.from_proto(each) for each in itertools.islice(versions, limit)]

    def revert(
        self, table: str, execution_ctx: Context | None = None, *, to: str | None = None
    ) -> api.Session:
        """Publishes an earlier version again, by default the previous one. It raises
        AuditFailedError if that fails a contract that has changed since."""
        context = _values.context(execution_ctx)
        request = api.RevertRequest(table=table, context=context, version=_version(to))
        session: api.Session = self._connection.call(request)
        for warning in session.warnings:
            log.warning("%s: %s", table, warning)
        if session.state == api.Session.STATE_PUBLISHED:
            return session
        if failed := CheckReport.from_proto(session.report).failed:
            raise AuditFailedError(table, session.reverted_to, failed)
        raise WrongStateError(f"the revert of {table} was rolled back: {session.rollback_details}")

    def pin(
        self,
        table: str | None = None,
        execution_ctx: Context | None = None,
        *,
        to: str | None = None,
        manifest: Manifest = None,
        frozen: bool = False,
    ) -> list[Pin]:
        """Pins the reads that the lockfile lacks, mends broken pins, and returns all its pins.
        With `to`, the table's pin goes to that version."""
        version = _version(to)
        if table is None and (version or execution_ctx):
            raise InvalidArgumentError("a version or a context needs a table")
        if frozen and version:
            raise InvalidArgumentError("a frozen call changes no pin, so it takes no version")
        with turn(manifest):
            project = Project(self._connection, manifest, frozen)
            entries = list(project.entries.values())
            if table is not None:
                entries = project.select(_read(table, execution_ctx), only_one=bool(version))
            pins = Pinning(self._connection, project, frozen).run(entries, bool(version), version)
        return [Pin.from_proto(pin) for pin in pins]

    def update(
        self, *tables: str, execution_ctx: Context | None = None, manifest: Manifest = None
    ) -> list[Pin]:
        """Moves these tables' pins, or all, to the current data. The old pins stay alive."""
        if execution_ctx and not tables:
            raise InvalidArgumentError("a context needs a table")
        with turn(manifest):
            project = Project(self._connection, manifest, frozen=False)
            entries = [e for table in tables for e in project.select(_read(table, execution_ctx))]
            chosen = entries or list(project.entries.values())
            pins = Pinning(self._connection, project).run(chosen, move=True)
        return [Pin.from_proto(pin) for pin in pins]

    def status(self, *, manifest: Manifest = None, frozen: bool = False) -> list[PinStatus]:
        """How each read stands. `all(tk.status())` says whether every pin is current."""
        project = Project(self._connection, manifest, frozen)
        return [self._status_of(entry) for entry in project.entries.values()]

    def load(
        self,
        table: str,
        execution_ctx: Context | None = None,
        *,
        manifest: Manifest = None,
        frozen: bool = False,
    ) -> Data:
        """Fetches the table's pinned data, or its current data if it has no pin."""
        project = Project(self._connection, manifest, frozen, optional=True)
        return fetch(self._connection, project.resolve(_read(table, execution_ctx)))

    def path(
        self,
        table: str,
        execution_ctx: Context | None = None,
        *,
        manifest: Manifest = None,
        frozen: bool = False,
    ) -> str:
        """What `load` gives, as text: a path, or for time travel the SQL to select from."""
        return str(self.load(table, execution_ctx, manifest=manifest, frozen=frozen))

    def pins(self, table: str | None = None, *, project: str | None = None) -> list[Pin]:
        """The pins that the daemon holds."""
        pages = self._connection.pages(api.ListPinsRequest(table=table, project=project))
        return [Pin.from_proto(pin) for page in pages for pin in page.pins]

    def unpin(
        self,
        table: str | None = None,
        *,
        id: str | None = None,
        old: bool = False,
        manifest: Manifest = None,
    ) -> list[Pin]:
        """Lets go of one pin of a table, or with `old` of this project's pins that the lockfile no
        longer names. It returns them."""
        if table is not None and id is not None and not old:
            return [self._delete(table, id)]
        if id is not None or not old:
            raise InvalidArgumentError("give either old=True, or a table and an id")
        with turn(manifest):
            project = Project(self._connection, manifest, frozen=False)
            if project.lockfile is None:
                raise InvalidArgumentError(f"there is no {project.lockfile_path}")
            named = {pin.id for pin in project.lockfile.pins.values()}
            held = self.pins(table, project=project.lockfile.project)
            return [self._delete(pin.table_name, pin.id) for pin in held if pin.id not in named]

    def verify(self, *, remove_corrupt: bool = False) -> api.VerifyArchiveResponse:
        """Hashes the archive again. Damage is a normal reply: look at `intact` and `damage`."""
        request = api.VerifyArchiveRequest(remove_corrupt=remove_corrupt)
        found: api.VerifyArchiveResponse = self._connection.call(request)
        return found

    def gc(self, *, dry_run: bool = False) -> api.CollectGarbageResponse:
        """Removes from the archive what neither a pin nor retention keeps."""
        request = api.CollectGarbageRequest(dry_run=dry_run)
        done: api.CollectGarbageResponse = self._connection.call(request)
        return done

    def _status_of(self, entry: Entry) -> PinStatus:
        table, context = entry.read.table, dict(entry.read.context)
        pin = None if entry.pin is None else Pin.from_proto(entry.pin)
        if entry.mismatch:
            state = "not_pinned" if entry.declared else "not_read"
            return PinStatus(table, context, state, entry.mismatch, pin)
        checked = self._connection.call(api.CheckPinRequest(pin=entry.pin))
        state = _values.word(api.CheckPinResponse.State, "STATE_", checked.state)
        return PinStatus(table, context, state, checked.details, pin, checked.current_version)

    def _delete(self, table: str, id: str) -> Pin:
        return Pin.from_proto(self._connection.call(api.DeletePinRequest(table=table, pin_id=id)))


def _read(table: str, execution_ctx: Context | None) -> api.Read:
    return api.Read(table=table, context=_values.context(execution_ctx))


def _version(to: str | None) -> str:
    if to == "":
        raise InvalidArgumentError("the version is empty")
    return "" if to is None else str(to)
