"""Asks, waits for and changes readiness."""

import contextlib
import json
import math
from collections.abc import AsyncGenerator, Iterable, Iterator
from typing import Literal, Unpack

from tollkeeper import _values, api
from tollkeeper._transport.connection import Connection
from tollkeeper._values import Context, Duration, Key
from tollkeeper.checks.base import CheckReport
from tollkeeper.errors import InvalidArgumentError, NotFoundError
from tollkeeper.signals.base import STATUSES, SUMMARY_KEY, Cursor, DqResult, Event, Signal
from tollkeeper.signals.feed import Feed
from tollkeeper.signals.waiting import Requirement, Wait, WaitOptions, requirement_of


class Signals:
    """The `signals` of a client. A wait whose `timeout_s` is None never gives up."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def check(
        self, table: str, execution_ctx: Context | None = None, **requirement: Unpack[Requirement]
    ) -> Signal | None:
        """Returns the signal if the table is ready."""
        return self.status(table, execution_ctx, **requirement) or None

    def status(
        self, table: str, execution_ctx: Context | None = None, **requirement: Unpack[Requirement]
    ) -> Signal:
        """Says whether the table is ready, and why not."""
        request = api.GetSignalRequest(
            table=table,
            context=_values.context(execution_ctx),
            requirement=requirement_of(requirement),
        )
        return Signal.from_proto(self._connection.call(request))

    def find(self, table: str = "", execution_ctx: Context | None = None) -> Iterator[Signal]:
        """Lists the status of every known context that has these entries."""
        request = api.ListSignalsRequest(table=table, context=_values.context(execution_ctx))
        for page in self._connection.pages(request):
            yield from map(Signal.from_proto, page.signals)

    def wait(
        self,
        table: str,
        execution_ctx: Context | None = None,
        *,
        timeout_s: Duration | None = 300,
        poll_s: float | None = None,
        **options: Unpack[WaitOptions],
    ) -> Signal:
        """Raises WaitTimeoutError or UpstreamFailedError. `poll_s` is ignored: nothing polls."""
        return Wait(self._connection, [table], execution_ctx, timeout_s, options).run()[0]

    async def wait_async(
        self,
        table: str,
        execution_ctx: Context | None = None,
        *,
        timeout_s: Duration | None = 300,
        **options: Unpack[WaitOptions],
    ) -> Signal:
        wait = Wait(self._connection, [table], execution_ctx, timeout_s, options)
        return (await wait.run_async())[0]

    def wait_many(
        self,
        tables: Iterable[Key],
        execution_ctx: Context | None = None,
        *,
        any: bool = False,
        timeout_s: Duration | None = 300,
        **options: Unpack[WaitOptions],
    ) -> list[Signal]:
        """Waits for all the tables, or any. Each is a name, or a name and a context of its own."""
        return Wait(self._connection, tables, execution_ctx, timeout_s, options, any).run()

    async def wait_many_async(
        self,
        tables: Iterable[Key],
        execution_ctx: Context | None = None,
        *,
        any: bool = False,
        timeout_s: Duration | None = 300,
        **options: Unpack[WaitOptions],
    ) -> list[Signal]:
        wait = Wait(self._connection, tables, execution_ctx, timeout_s, options, any)
        return await wait.run_async()

    def write(self, signal: Signal) -> Signal:
        """Raises a signal by hand, for data that did not come through a session."""
        if signal.status not in STATUSES.values():
            raise InvalidArgumentError(
                f"a signal is passed or degraded, never {signal.status!r}",
                "to say that a table is not ready, delete its signal",
            )
        metadata = {
            key: value if isinstance(value, str) else json.dumps(value, default=str)
            for key, value in signal.metadata.items()
        }
        if signal.check_summary:
            metadata[SUMMARY_KEY] = signal.check_summary
        request = api.EmitSignalRequest(
            table=signal.table_name,
            context=_values.context(signal.execution_ctx),
            degraded=signal.status == "degraded",
            metadata=metadata,
        )
        return Signal.from_proto(self._connection.call(request))

    def delete(self, table: str, execution_ctx: Context | None = None, details: str = "") -> None:
        """Withdraws a signal, and acts on its dependants. Withdrawing none is harmless."""
        request = api.WithdrawSignalRequest(
            table=table, context=_values.context(execution_ctx), details=_values.sentence(details)
        )
        self._connection.call(request)

    def register_dep(
        self,
        upstream_table: str,
        downstream_table: str,
        cascade_policy: Literal["notify", "cascade"] = "notify",
        upstream_ctx: Context | None = None,
        downstream_ctx: Context | None = None,
        *,
        all_contexts: bool = False,
    ) -> None:
        """With no contexts given, it links those that agree on the keys that they share."""
        upstream, downstream = (
            None if entries is None else {"entries": _values.context(entries)}
            for entries in (upstream_ctx, downstream_ctx)
        )
        dependency = api.Dependency(
            upstream=upstream_table,
            downstream=downstream_table,
            policy=_values.choice(api.Dependency.Policy, "POLICY_", cascade_policy),
            upstream_context=upstream,
            downstream_context=downstream,
            all_contexts=all_contexts,
        )
        self._connection.call(api.AddDependenciesRequest(dependencies=[dependency]))

    def remove_dep(self, upstream_table: str, downstream_table: str) -> None:
        request = api.RemoveDependencyRequest(upstream=upstream_table, downstream=downstream_table)
        self._connection.call(request)

    def get_downstream(
        self, table: str, execution_ctx: Context | None = None
    ) -> list[tuple[str, dict[str, str], str]]:
        """Lists the direct dependants as (table, context, policy). The context is the one asked
        about, unless the dependency names its own."""
        if not table:
            raise InvalidArgumentError("the table's name is empty")
        context = _values.context(execution_ctx)

        def side(dependency: api.Dependency, name: str) -> dict[str, str]:
            return dict(getattr(dependency, name).entries if dependency.HasField(name) else context)

        return [
            (
                dependency.downstream,
                side(dependency, "downstream_context"),
                _values.word(api.Dependency.Policy, "POLICY_", dependency.policy),
            )
            for page in self._connection.pages(api.ListDependenciesRequest(upstream=table))
            for dependency in page.dependencies
            if side(dependency, "upstream_context") == context
        ]

    def get_dq_results(self, table: str, execution_ctx: Context | None = None) -> list[DqResult]:
        """The results of the session that was audited last in exactly this context."""
        context = _values.context(execution_ctx)
        pages = self._connection.pages(api.ListAuditsRequest(table=table, context=context))
        audits = (audit for page in pages for audit in page.audits)
        if (
            audit := next((each for each in audits if dict(each.context) == context), None)
        ) is None:
            return []
        report = audit.report
        # The session also has the results of its earlier audits, for as long as it is kept.
        with contextlib.suppress(NotFoundError):
            report = self._connection.call(
                api.GetSessionRequest(session_id=audit.session_id)
            ).report
        when = _values.moment(audit.time)
        return [
            DqResult(audit.table, each.check_name, each.passed, each.details, dict(context), when)
            for each in CheckReport.from_proto(report).results
        ]

    def watch(
        self,
        table_prefix: str = "",
        *,
        after: Cursor | None = None,
        timeout_s: Duration | None = None,
        heartbeats: bool = False,
    ) -> Feed:
        """Gives the events after a cursor, or from this call on. Raises CursorError for a cursor
        that it cannot resume from, and UnavailableError once the retries are used up."""
        timeout = _values.seconds(math.inf if timeout_s is None else timeout_s)
        return Feed(self._connection, table_prefix, after, timeout, heartbeats).connect()

    def watch_async(
        self,
        table_prefix: str = "",
        *,
        after: Cursor | None = None,
        timeout_s: Duration | None = None,
        heartbeats: bool = False,
    ) -> AsyncGenerator[Event, None]:
        """As `watch`, except that it connects when it is first awaited."""
        timeout = _values.seconds(math.inf if timeout_s is None else timeout_s)
        return Feed(self._connection, table_prefix, after, timeout, heartbeats).read_async()
