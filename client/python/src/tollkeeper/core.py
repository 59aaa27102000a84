"""The client."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from tollkeeper import _formats, _local, _values, api
from tollkeeper._transport.connection import METHODS, Connection
from tollkeeper._values import Context, Duration, Key
from tollkeeper.backends.base import Backend
from tollkeeper.checks.base import CheckReport
from tollkeeper.errors import AuditFailedError, InvalidArgumentError
from tollkeeper.history import Data
from tollkeeper.history._project import Manifest
from tollkeeper.history.calls import HistoryCalls
from tollkeeper.options import Options
from tollkeeper.parser import ParseResult
from tollkeeper.session import TollkeeperSession, publishing
from tollkeeper.signals.store import Signals

__all__ = ["AuditFailedError", "CheckReport", "Tollkeeper", "TollkeeperSession"]

_STREAMING = (
    "WriteRequest",
    "AuditRequest",
    "ReadSealedRequest",
    "ReadDataRequest",
    "WatchRequest",
)


class Tollkeeper(HistoryCalls):
    """A client of one daemon, or of several replicas. It connects on its first call, and is safe
    to share between threads and to use after a fork.

    `server` is HOST:PORT, a list of them, or complete `Options`. `backend` is for the tables that
    name none. `settings` are `token`, `settings_file` and the keys of `[client]`.
    """

    def __init__(
        self,
        server: str | Sequence[str] | Options | None = None,
        *,
        backend: str | None = None,
        **settings: Any,
    ) -> None:
        if isinstance(server, Backend) or isinstance(backend, Backend):
            raise TypeError("a Backend runs behind a daemon: use Tollkeeper.local(backend=...)")
        if not isinstance(server, Options):
            server = Options.load(server=server, **settings)
        elif settings:
            raise TypeError(f"Options leave no room for {', '.join(settings)}")
        self.options = server
        self.backend = backend
        self._connection = Connection(server)
        self._owned = contextlib.ExitStack()
        self.signals = Signals(self._connection)

    @classmethod
    def local(
        cls,
        staging_dir: str | Path | None = None,
        publish_dir: str | Path | None = None,
        *,
        layout: Literal["partitioned", "flat"] = "partitioned",
        home: str | Path | None = None,
        backend: Backend | None = None,
        settings: str = "",
        program: str | Path = "tollkeeperd",
    ) -> Self:
        """Starts a private daemon, which lasts until `close` or the end of this process.

        Its signals, and the folders that are not given, are in `home`: by default a temporary
        folder. With a `backend`, tables go there, and the daemon may read its files in
        `staging_dir`. `settings` is more TOML for the daemon.
        """
        with contextlib.ExitStack() as stack:
            folders = _local.Folders(staging_dir, publish_dir, home)
            address = _local.start(stack, program, folders, layout, backend, settings)
            client = cls(
                Options(servers=(address,)), backend=None if backend is None else _local.PLUGIN
            )
            client._owned = stack.pop_all()
        return client

    def close(self) -> None:
        """Stops the daemon that `local` started. Other clients hold nothing of their own."""
        self._owned.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def table(
        self,
        table: str,
        execution_ctx: Context | None = None,
        *,
        backend: str | None = None,
        format: Literal["csv", "parquet", "jsonl"] | None = None,
        mode: Literal["replace", "append", "replace-context"] | None = None,
        run_key: str | None = None,
        lease: Duration | None = None,
        queue: bool = False,
        queue_timeout: Duration | None = None,
        metadata: Mapping[str, str] | None = None,
        inputs: Iterable[Key] = (),
        on_input_change: Literal["mark_stale", "refuse"] = "mark_stale",
        sql: str | None = None,
        dialect: str | None = None,
        default_catalog: str | None = None,
        default_schema: str | None = None,
        dry_run: bool = False,
    ) -> TollkeeperSession:
        """Opens a session on a new version of the table. See OpenSessionRequest for each field."""
        policies = api.OpenSessionRequest.OnInputChange
        request = api.OpenSessionRequest(
            table=table,
            context=_values.context(execution_ctx),
            backend=backend or self.backend,
            format=_formats.from_word(format),
            mode=_values.choice(api.WriteMode, "WRITE_MODE_", mode),
            run_key=run_key,
            lease=_values.duration(lease),
            queue=queue or queue_timeout is not None,
            metadata=metadata,
            inputs=_values.keys(inputs),
            on_input_change=_values.choice(policies, "ON_INPUT_CHANGE_", on_input_change),
            sql=sql.encode() if sql else None,
            dialect=dialect,
            default_catalog=default_catalog,
            default_schema=default_schema,
            dry_run=dry_run,
        )
        session = TollkeeperSession(self, self._connection, self._connection.call(request))
        session._await_turn(queue_timeout)
        return session

    def attach(self, session_id: str) -> TollkeeperSession:
        """Takes over a session, with its lease, such as one that another process released."""
        info = self._connection.call(api.GetSessionRequest(session_id=session_id))
        if info.state not in (api.Session.STATE_PUBLISHED, api.Session.STATE_ROLLED_BACK):
            info = self._connection.call(api.RenewSessionRequest(session_id=session_id))
        return TollkeeperSession(self, self._connection, info)

    def publish_group(self, sessions: Iterable[TollkeeperSession]) -> None:
        """Publishes audited sessions of one backend, all or none."""
        if not (group := list(sessions)):
            raise InvalidArgumentError("a group needs at least one session")
        with publishing(group):
            response = self.call(api.PublishGroupRequest(session_ids=[each.id for each in group]))
        for session, info in zip(group, response.sessions, strict=True):
            session._update(info)

    def extract_lineage(
        self,
        sql: str,
        *,
        dialect: str | None = None,
        default_catalog: str | None = None,
        default_schema: str | None = None,
    ) -> ParseResult:
        """Says which tables a script reads and writes, without running it."""
        found = self.call(
            api.ExtractLineageRequest(
                sql=sql.encode(),
                dialect=dialect,
                default_catalog=default_catalog,
                default_schema=default_schema,
            )
        )
        return ParseResult(frozenset(found.sources), frozenset(found.sinks), tuple(found.warnings))

    def call(self, request: Any) -> Any:
        """Makes the plain call that takes this message of `tollkeeper.api`, with retries."""
        name = request.DESCRIPTOR.name
        if name not in METHODS or name in _STREAMING:
            raise InvalidArgumentError(f"no plain call takes a {name}")
        return self._connection.call(request)

    def pages(self, request: Any) -> Iterator[Any]:
        """Gives every page of a listing call."""
        return self._connection.pages(request)


def load(
    table: str,
    execution_ctx: Context | None = None,
    *,
    manifest: Manifest = None,
    frozen: bool = False,
) -> Data:
    """`Tollkeeper.load`, on the daemon that the settings name."""
    return Tollkeeper().load(table, execution_ctx, manifest=manifest, frozen=frozen)
