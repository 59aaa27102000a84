"""What runs in the triggerer: a deferred sensor's wait, and a feed that schedules DAGs."""

import asyncio
import collections
import contextlib
import hashlib
import json
import time
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from typing import Any, NamedTuple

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
# An event that Airflow stores while it is creating a run for the last one gets no run of its own.
# So a burst of signals is one event, and events are this many seconds apart.
_SPACING = 5
_BATCH = 1000


class _Place(NamedTuple):
    cursor: Cursor
    time: float

    def precedes(self, signal: Signal, by_revision: bool) -> bool:
        """Revisions of another history mean nothing here, so there the clock decides."""
        if by_revision:
            return self.cursor.revision < signal.revision
        return self.time - _CLOCK_SKEW < signal.execution_ts.timestamp()


_News = asyncio.Queue[dict[str, Any] | _Place | Exception]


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
    """For an AssetWatcher: reports, at least once, each raising of the table's signal in any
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
        news: _News = asyncio.Queue(_BATCH)
        reader = asyncio.create_task(self._read(client, await bookmark.load(), news))
        saver = asyncio.create_task(bookmark.keep_saving(self.log))
        try:
            while True:
                batch = [await news.get()]
                batch += [news.get_nowait() for _ in range(news.qsize())]
                places = [item for item in batch if isinstance(item, _Place)]
                if places:
                    await bookmark.start_at(places[0])
                if signals := [item for item in batch if isinstance(item, dict)]:
                    yield TriggerEvent({"signals": signals})
                if isinstance(batch[-1], Exception):
                    raise batch[-1]
                if places:
                    bookmark.advance(places[-1], fired=bool(signals))
                if signals:
                    await asyncio.sleep(_SPACING)
        finally:
            reader.cancel()
            saver.cancel()

    async def _read(self, client: Tollkeeper, place: _Place | None, news: _News) -> None:
        """Queues each wanted signal, and after it the place that the feed has reached."""
        while True:
            try:
                async with contextlib.aclosing(self._follow(client, place)) as items:
                    async for item in items:
                        await news.put(item)
                        place = item if isinstance(item, _Place) else place
            except errors.UnavailableError as error:
                self.log.warning("The feed will be resumed: %s", error)
                await asyncio.sleep(_RETRY_PAUSE)
            except Exception as error:
                await news.put(error)
                return

    async def _follow(
        self, client: Tollkeeper, place: _Place | None
    ) -> AsyncGenerator[dict[str, Any] | _Place, None]:
        try:
            after = place.cursor if place else None
            feed = client.signals.watch_async(self.table, after=after, heartbeats=True)
            async with contextlib.aclosing(feed):
                async for event in feed:
                    if event.kind == "raised" and self._wants(event):
                        yield _payload(event)
                    yield (place := _Place(event.cursor, time.time()))
        except errors.CursorError as error:
            self.log.warning("Catching up from the signals that stand: %s", error)
            feed = client.signals.watch_async(self.table, heartbeats=True)
            async with contextlib.aclosing(feed):
                now = _Place((await anext(feed)).cursor, time.time())
            expired = isinstance(error, errors.CursorExpiredError)
            for signal in await asyncio.to_thread(list, client.signals.find(self.table)):
                if self._wants(signal) and place and place.precedes(signal, by_revision=expired):
                    yield _payload(signal)
            yield now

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
    """A durable place in the feed, which trails the events that Airflow has been given."""

    def __init__(self, variable: str) -> None:
        self._variable = variable
        self._latest: _Place | None = None
        self._unsaved: collections.deque[tuple[float, _Place]] = collections.deque()

    async def load(self) -> _Place | None:
        if saved := await sync_to_async(Variable.get)(self._variable, None):
            revision, epoch, seen = json.loads(saved)
            self._latest = _Place(Cursor(revision, epoch), seen)
        return self._latest

    async def start_at(self, place: _Place) -> None:
        """Saves the very first place at once, since no event comes before it."""
        if self._latest is None:
            await self._save(place)
            self._latest = place

    def advance(self, place: _Place, fired: bool) -> None:
        overdue = self._latest is None or place.time - self._latest.time > _IDLE_SAVE
        if fired or overdue or self._unsaved:
            self._latest = place
            self._unsaved.append((time.monotonic() + _SETTLE, place))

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

    async def _save(self, place: _Place) -> None:
        await sync_to_async(Variable.set)(self._variable, json.dumps([*place.cursor, place.time]))
