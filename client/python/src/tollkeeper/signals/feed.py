"""The event log as an iterator that survives lost connections."""

import asyncio
import itertools
import math
import threading
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from tollkeeper import api
from tollkeeper._transport.channel import CallError
from tollkeeper._transport.connection import Attempts, Connection
from tollkeeper.errors import InternalError, UnavailableError
from tollkeeper.signals.base import Cursor, Event

_RECONNECT_PAUSE = 0.15


class Feed(Iterator[Event]):
    """Gives events in order, each once. It ends when its time is up or it is closed."""

    def __init__(
        self,
        connection: Connection,
        prefix: str,
        after: Cursor | None,
        timeout: float,
        heartbeats: bool,
    ) -> None:
        self._connection = connection
        cursor = None if after is None else Cursor(*after)._asdict()
        self._request = api.WatchRequest(table_prefix=prefix, after=cursor)
        self._deadline = time.monotonic() + timeout
        self._closed = threading.Event()
        self._cancel: Callable[[], object] = lambda: None
        self._heartbeats = heartbeats
        self._events = self._read()

    def connect(self) -> Self:
        """Fixes what "from now" means, by waiting for the daemon's first heartbeat."""
        self._events = itertools.chain(list(itertools.islice(self._events, 1)), self._events)
        return self

    def __next__(self) -> Event:
        for event in self._events:
            if self._closed.is_set():
                break
            if self._heartbeats or event.kind != "heartbeat":
                return event
        raise StopIteration

    def close(self) -> None:
        """Any thread may call it."""
        self._closed.set()
        self._cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def read_async(self) -> AsyncGenerator[Event, None]:
        # A thread of its own, since a feed would hold one of the loop's for good.
        reader = ThreadPoolExecutor(1, "tollkeeper-feed")
        loop = asyncio.get_running_loop()
        try:
            while event := await loop.run_in_executor(reader, next, self, None):
                yield event
        finally:
            self.close()
            reader.shutdown(wait=False)

    def _read(self) -> Iterator[Event]:
        attempts = Attempts(self._connection, self._request)
        pause = 0.0
        ever_heard = False
        while not self._closed.wait(pause):
            if (left := self._deadline - time.monotonic()) <= 0:
                if ever_heard:
                    return
                raise UnavailableError("no daemon answered before the watch's time was up")
            replies = attempts.start(self._request, None if math.isinf(left) else left)
            self._cancel = replies.cancel
            heard = False
            try:
                if self._closed.is_set():
                    return
                for update in attempts.decode(replies):
                    heard = ever_heard = True
                    attempts.reset()
                    self._request.after.CopyFrom(update.cursor)
                    yield from _events_of(update)
                if not heard:
                    raise InternalError("the daemon ended the feed")
                pause = _RECONNECT_PAUSE
            except CallError as error:
                over = self._closed.is_set() or time.monotonic() >= self._deadline
                pause = 0 if over else attempts.failed(error)
            finally:
                replies.cancel()


def _events_of(update: api.WatchResponse) -> Iterator[Event]:
    cursor = Cursor(update.cursor.revision, update.cursor.epoch)
    if not update.events:
        yield Event("heartbeat", cursor)
    for number, event in enumerate(update.events, 1):
        # Only a revision's last event moves the cursor, or resuming would skip the others.
        last = number == len(update.events)
        yield Event.from_proto(event, cursor if last else Cursor(event.revision - 1, cursor.epoch))
