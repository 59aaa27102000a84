"""One attempt to publish a table."""

import contextlib
import logging
import math
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from tollkeeper import _audit, _transfer, _values, api, errors
from tollkeeper._lease import Lease, roll_back
from tollkeeper._transport.connection import Connection, with_request_id
from tollkeeper._values import Context, Duration
from tollkeeper.checks.base import BaseCheck, CheckReport, CheckResult

if TYPE_CHECKING:
    from tollkeeper.core import Tollkeeper

log = logging.getLogger("tollkeeper")
Notify = Callable[[str, str, list[CheckResult]], object]

_TURN_CALL = 30


class TollkeeperSession:
    """Made by `Tollkeeper.table`. Its steps chain, and belong to one thread at a time.

    It is rolled back if it leaves its `with` block, or is dropped, without being published.
    """

    def __init__(self, client: "Tollkeeper", connection: Connection, info: api.Session) -> None:
        self.client = client
        self._connection = connection
        # The daemon's latest word on the session, with every field of the API.
        self.info = info
        self.report = CheckReport.from_proto(info.report)
        # The run key named a published session, so every step does nothing.
        self.already_published = self.state == "published"
        self._uploaded = False
        self._result_names: dict[str, BaseCheck] = {}
        self._lease = None if self._ended else Lease(self, connection, info)

    @property
    def id(self) -> str:
        return self.info.id

    @property
    def table(self) -> str:
        return self.info.table

    @property
    def execution_ctx(self) -> dict[str, str]:
        return dict(self.info.context)

    @property
    def state(self) -> str:
        """One of queued, open, sealed, audited, publishing, published and rolled_back."""
        return _values.word(api.Session.State, "STATE_", self.info.state)

    @property
    def ref(self) -> str:
        """Where the writer writes: a path, a branch or a table."""
        return self.info.ref

    @property
    def published_ref(self) -> str:
        return self.info.published_ref

    def __repr__(self) -> str:
        return f"<TollkeeperSession {self.id} of {self.table}, {self.state}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self._give_up(error)

    def write(self, fn: Callable[[str], object]) -> Self:
        """Calls `fn(ref)`, and rolls back if it raises. The audit seals what was written."""
        if self.already_published:
            return self
        if self.state != "open":
            raise errors.WrongStateError(f"session {self.id} is {self.state}, so it takes no write")
        try:
            fn(self.ref)
        except BaseException as error:
            self._give_up(error)
            raise
        return self

    def upload(self, data: Any, *, checksum: bool = False) -> Self:
        """Streams `data` to the daemon, and seals it. It is the path of a file or a folder of
        parts, bytes, a file object, or a pandas, Polars or Arrow table."""
        if not self.already_published:
            with _transfer.source_of(data, self.info.format) as source:
                self._update(_transfer.seal(self._connection, self.id, source, checksum))
            self._uploaded = True
        return self

    def seal(self) -> Self:
        """Takes what is at the ref out of the writer's reach, unless that has been done."""
        if self.state == "open":
            self._update(_transfer.seal(self._connection, self.id))
        return self

    @contextlib.contextmanager
    def sealed_data(self) -> Iterator[str]:
        """Gives a ref to read the sealed data from: the daemon's own if this machine can see it,
        else a temporary copy."""
        ref = self.seal().info.sealed_ref
        if self._uploaded or (os.path.isabs(ref) and not os.access(ref, os.R_OK)):
            with tempfile.TemporaryDirectory(prefix="tollkeeper-") as folder:
                copy = Path(folder, "sealed" + Path(ref).suffix)
                # A backend that holds no files is read where it is.
                with contextlib.suppress(errors.UnsupportedError):
                    _transfer.download(self._connection, self.id, copy)
                    ref = str(copy)
                yield ref
        else:
            yield ref

    def audit(
        self,
        checks: Iterable[BaseCheck] = (),
        *,
        on_failure: Literal["stop", "continue"] = "stop",
        on_notify: Notify | None = None,
        execution_ctx: Context | None = None,
        conn: Any | None = None,
        engine: str | None = None,
        unchecked: bool = False,
        read_options: Mapping[str, Any] | None = None,
        samples: bool = True,
        timeout: Duration | None = None,
    ) -> Self:
        """Seals the data, and runs these checks and those of the table's contract.

        A hard failure rolls back and raises AuditFailedError. After any failure, hard or soft,
        `on_notify(table, ref, failed)` is called; what it raises is only logged.
        """
        request = api.AuditRequest(
            session_id=self.id,
            on_failure=_values.choice(api.AuditRequest.OnFailure, "ON_FAILURE_", on_failure),
            context=_values.context(execution_ctx),
            engine=engine,
            unchecked=unchecked,
            read_options=_audit.read_options(read_options),
            no_samples=not samples,
            timeout=_values.duration(timeout),
        )
        if self.already_published:
            return self
        ran_here = self._add_checks(request, list(checks), conn)
        self._update(self._connection.run(with_request_id(request), _audit.last_session))
        self.report = _audit.in_given_order(self.info.report, ran_here)

        if self.report.failed and on_notify:
            try:
                on_notify(self.table, self.ref, self.report.failed)
            except Exception:
                log.exception("on_notify failed for %s", self.table)
        if self.state == "rolled_back":
            raise errors.AuditFailedError(self.table, self.ref, self.report.failed)
        return self

    def publish(self) -> Self:
        """Makes the audited data the table's current data, and raises its signal."""
        if not self.already_published:
            with publishing([self]):
                self._update(self._connection.call(api.PublishRequest(session_id=self.id)))
        return self

    def rollback(self, details: str = "", *, write_failed: bool = False) -> Self:
        """Discards the version. With `write_failed`, waits that fail fast give up."""
        # Whether or not the rollback gets through, the lease must now run out.
        self.release()
        self._update(roll_back(self._connection, self.id, details, write_failed))
        return self

    def release(self, lease: Duration | None = None) -> None:
        """Stops renewing, and leaves the session to whoever calls `Tollkeeper.attach` within
        `lease`, which by default is what remains of the current one."""
        if lease is not None:
            request = api.RenewSessionRequest(session_id=self.id, lease=_values.duration(lease))
            self._update(self._connection.call(request))
        if self._lease:
            self._lease.release()

    @property
    def _ended(self) -> bool:
        return self.state in ("published", "rolled_back")

    def _update(self, info: api.Session) -> None:
        for warning in info.warnings:
            if warning not in self.info.warnings:
                log.warning("%s: %s", info.table, warning)
        self.info = info
        if self._ended:
            self.release()

    def _give_up(self, error: BaseException | None) -> None:
        if not (self._lease and self._lease.held):
            return
        details = _values.describe(error) if error else "its block ended without publishing"
        try:
            self.rollback(details, write_failed=error is not None)
        except errors.TollkeeperError as trouble:
            # It must not hide the exception that is on its way.
            log.warning("session %s was not rolled back: %s", self.id, trouble)

    def _add_checks(
        self, request: api.AuditRequest, checks: list[BaseCheck], conn: Any
    ) -> list[bool]:
        """Seals, and fills the request. Says for each check whether it ran here."""
        if strays := [check for check in checks if not isinstance(check, BaseCheck)]:
            raise TypeError(f"{strays[0]!r} is not a check")
        protos = [check.to_proto() for check in checks]
        request.checks.extend(proto for proto in protos if proto is not None)
        self.seal()
        custom = [check for check, proto in zip(checks, protos, strict=True) if proto is None]
        if custom and not self._ended:
            with self.sealed_data() as ref:
                for check in custom:
                    result = _audit.run_here(check, ref, conn)
                    _audit.name_apart(result, check, self._result_names)
                    request.reported.append(result)
        return [proto is None for proto in protos]

    def _await_turn(self, timeout: Duration | None) -> None:
        deadline = time.monotonic() + (math.inf if timeout is None else _values.seconds(timeout))
        try:
            while self.state == "queued":
                if (left := deadline - time.monotonic()) <= 0:
                    raise errors.TimedOutError(f"no turn at {self.table} came in time")
                step = _values.duration(min(left, _TURN_CALL))
                request = api.AwaitTurnRequest(session_id=self.id, timeout=step)
                self._update(self._connection.call(request))
        except BaseException:
            self._give_up(None)
            raise
        if self.state == "rolled_back":
            raise errors.WrongStateError(
                f"session {self.id} ended before its turn: {self.info.rollback_details}"
            )


@contextlib.contextmanager
def publishing(sessions: list[TollkeeperSession]) -> Iterator[None]:
    """Keeps what the caller knows of these sessions true when their publish fails."""
    try:
        yield
    except errors.ConflictError:
        for session in sessions:
            session._give_up(None)
        raise
    except errors.UnavailableError as error:
        if error.reason:
            raise
        hint = f"the publish may have landed; session {sessions[0].id} will show whether"
        raise errors.OutcomeUnknownError(error.message, hint) from None
