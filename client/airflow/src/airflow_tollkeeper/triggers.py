"""What runs in the triggerer: a deferred sensor's wait, and a feed that schedules DAGs."""

import asyncio
import collections
import contextlib
import hashlib
import json
import time
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from typing import Any

from asgiref.sync import sync_to_async
from tollkeeper import Cursor, Event, Signal, Tollkeeper, _values, errors

from airflow_tollkeeper._compat import BaseEventTrigger, BaseTrigger, TriggerEvent, Variable
from airflow_tollkeeper._question import Question
from airflow_tollkeeper.hook import DEFAULT_CONN_ID, TollkeeperHook

# Airflow does not say when it has stored an event, which it does within a second or two. So the
# saved cursor trails by this many seconds, and a restart repeats events rather than lose them.
_SETTLE = 10
# How often a cursor that only heartbeats have moved is saved, to keep it within retention.
_IDLE_SAVE = 600
_CLOCK_SKEW = 60
_RETRY_PAUSE = 5


async def _connect(conn_id: str) -> Tollkeeper:
    client: Tollkeeper = await sync_to_async(TollkeeperHook(conn_id).get_conn)()
    return client


class TollkeeperWaitTrigger(BaseTrigger):
    """The deadline is a moment, so a restart of the triggerer does not extend it."""

    def __init__(self, question: dict[str, Any], deadline: float) -> None:
        super().__init__()
        self.question = question
        self.deadline = deadline

    def serialize(self) -> tuple[str, dict[str, Any]]:
        arguments = {"question": self.question, "deadline": self.deadline}
        return f"{__name__}.TollkeeperWaitTrigger", arguments

    async def run(self) -> AsyncIterator[Any]:
        question = Question(**self.question)
        client = await _connect(question.conn_id)
        yield TriggerEvent(await question.ask_async(client, self.deadline))


class TollkeeperSignalTrigger(BaseEventTrigger):
    """For an AssetWatcher: fires at least once each time that the table's signal is raised, in any
    context that has the entries of `execution_ctx`. Its cursor is kept in an Airflow Variable."""

    def __init__(
        self,
        table: str,
        execution_ctx: Mapping[str, Any] | None = None,
        accept_degraded: bool = False,
        tollkeeper_conn_id: str = DEFAULT_CONN_ID,
    ) -> None:
        super().__init__()
        self.table = table
        self.execution_ctx = _values.context(execution_ctx)
        self.accept_degraded = accept_degraded
        self.tollkeeper_conn_id = tollkeeper_conn_id

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{__name__}.TollkeeperSignalTrigger", {
            "table": self.table,
            "execution_ctx": self.execution_ctx,
            "accept_degraded": self.accept_degraded,
            "tollkeeper_conn_id": self.tollkeeper_conn_id,
        }

    async def run(self) -> AsyncIterator[Any]:
        client = await _connect(self.tollkeeper_conn_id)
        digest = hashlib.sha256(json.dumps(self.serialize()[1], sort_keys=True).encode())
        bookmark = _Bookmark(f"tollkeeper_cursor_{digest.hexdigest()[:24]}")
        await bookmark.load()
        saver = asyncio.create_task(bookmark.keep_saving(self.log))
        try:
            while True:
                try:
                    async with contextlib.aclosing(self._follow(client, bookmark)) as changes:
                        async for change in changes:
                            yield TriggerEvent(_payload(change))
                except errors.UnavailableError as error:
                    self.log.warning("The feed will be resumed: %s", error)
                    await asyncio.sleep(_RETRY_PAUSE)
        finally:
            saver.cancel()

    async def _follow(
        self, client: Tollkeeper, bookmark: "_Bookmark"
    ) -> AsyncGenerator[Event | Signal, None]:
        try:
            feed = client.signals.watch_async(self.table, after=bookmark.cursor, heartbeats=True)
            async with contextlib.aclosing(feed):
                async for event in feed:
                    if fired := event.kind == "raised" and self._wants(event):
                        yield event
                    await bookmark.advance(event.cursor, fired)
        except errors.CursorError as error:
            self.log.warning("Catching up from the signals that stand: %s", error)
            feed = client.signals.watch_async(self.table, heartbeats=True)
            async with contextlib.aclosing(feed):
                now = (await anext(feed)).cursor
            expired = isinstance(error, errors.CursorExpiredError)
            for signal in await asyncio.to_thread(list, client.signals.find(self.table)):
                if self._wants(signal) and bookmark.precedes(signal, by_revision=expired):
                    yield signal
            await bookmark.advance(now, True)

    def _wants(self, change: Event | Signal) -> bool:
        return (
            change.table_name.lower() == self.table.lower()
            and self.execution_ctx.items() <= change.execution_ctx.items()
            and (
                change.status == "passed" or (change.status == "degraded" and self.accept_degraded)
            )
        )


def _payload(change: Event | Signal) -> dict[str, Any]:
    return {
        "table": change.table_name,
        "execution_ctx": change.execution_ctx,
        "status": change.status,
        "revision": change.revision,
        "session_id": change.session_id,
    }


class _Bookmark:
    """How far the feed has been read, and a durable copy that trails it."""

    def __init__(self, variable: str) -> None:
        self._variable = variable
        self.cursor: Cursor | None = None
        self._time = 0.0
        self._queued_at = 0.0
        self._unsaved: collections.deque[tuple[float, list[Any]]] = collections.deque()

    async def load(self) -> None:
        if saved := await sync_to_async(Variable.get)(self._variable, None):
            revision, epoch, self._time = json.loads(saved)
            self.cursor = Cursor(revision, epoch)

    async def advance(self, cursor: Cursor, fired: bool) -> None:
        first = self.cursor is None
        self.cursor, self._time = cursor, time.time()
        if first:
            await self._save([*cursor, self._time])
        elif fired or self._time - self._queued_at > _IDLE_SAVE or self._unsaved:
            self._queued_at = self._time
            self._unsaved.append((time.monotonic() + _SETTLE, [*cursor, self._time]))

    def precedes(self, signal: Signal, by_revision: bool) -> bool:
        """Revisions of another history mean nothing here, so there the clock decides."""
        if by_revision and self.cursor:
            return self.cursor.revision < signal.revision
        return self._time - _CLOCK_SKEW < signal.execution_ts.timestamp()

    async def keep_saving(self, log: Any) -> None:
        while True:
            await asyncio.sleep(1)
            settled = None
            while self._unsaved and self._unsaved[0][0] <= time.monotonic():
                settled = self._unsaved.popleft()[1]
            try:
                if settled:
                    await self._save(settled)
            except Exception:
                log.exception("The cursor was not saved, so a restart will repeat more events.")

    async def _save(self, place: list[Any]) -> None:
        await sync_to_async(Variable.set)(self._variable, json.dumps(place))
