"""A long wait as a row of bounded calls, each of which judges the stored state."""

import asyncio
import math
import time
from collections.abc import Iterable
from datetime import datetime
from typing import TypedDict

from tollkeeper import _values, api, errors
from tollkeeper._transport.connection import Connection
from tollkeeper._values import Context, Duration, Key
from tollkeeper.signals.base import Signal

# Proxies cut calls that are idle for a minute.
_CALL = 45
# How late a reply may be before the daemon counts as lost.
_SLACK = 10
_RECONNECT_PAUSE = 0.15


class Requirement(TypedDict, total=False):
    """Keywords that say what counts as ready."""

    accept_degraded: bool
    refuse_stale: bool
    after_revision: int
    after_time: datetime


class WaitOptions(Requirement, total=False):
    # Give up once the latest attempt has failed, and that failure is `grace` old.
    fail_fast: bool
    grace: Duration


def requirement_of(options: Requirement, known: type = Requirement) -> api.Requirement:
    # A misspelt keyword would make the test of readiness weaker than its author meant.
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"unexpected keyword {', '.join(sorted(unknown))}")
    return api.Requirement(
        accept_degraded=options.get("accept_degraded"),
        refuse_stale=options.get("refuse_stale"),
        after_revision=options.get("after_revision"),
        after_time=_values.timestamp(options.get("after_time")),
    )


class Wait:
    """Outlasts a lost daemon until its time is up."""

    def __init__(
        self,
        connection: Connection,
        tables: Iterable[Key],
        context: Context | None,
        timeout: Duration | None,
        options: WaitOptions,
        one_is_enough: bool = False,
    ) -> None:
        self._connection = connection
        self._deadline = time.monotonic() + _values.seconds(
            math.inf if timeout is None else timeout
        )
        self._request = api.WaitRequest(
            keys=_values.keys(tables, context),
            requirement=requirement_of(options, WaitOptions),
            any=one_is_enough,
            fail_fast=options.get("fail_fast"),
            grace=_values.duration(options.get("grace")),
        )

    def run(self) -> list[Signal]:
        while True:
            try:
                response = self._connection.call(self._request, self._prepare(), retry_for=0)
            except errors.UnavailableError as error:
                time.sleep(self._lost(error))
            else:
                if signals := self._judge(response):
                    return signals

    async def run_async(self) -> list[Signal]:
        while True:
            try:
                response = await self._connection.call_async(self._request, self._prepare(), 0)
            except errors.UnavailableError as error:
                await asyncio.sleep(self._lost(error))
            else:
                if signals := self._judge(response):
                    return signals

    def _left(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def _prepare(self) -> float:
        step = min(self._left(), _CALL)
        self._request.timeout.FromNanoseconds(math.ceil(step * 1e9))
        return step + _SLACK

    def _judge(self, response: api.WaitResponse) -> list[Signal]:
        """Returns nothing if the wait goes on."""
        signals = [Signal.from_proto(signal) for signal in response.signals]
        if response.result == api.WaitResponse.RESULT_READY:
            return signals
        if response.result == api.WaitResponse.RESULT_FAILED:
            raise errors.UpstreamFailedError("the upstream failed", signals)
        if not self._left():
            raise errors.WaitTimeoutError("timed out", signals)
        return []

    def _lost(self, error: errors.UnavailableError) -> float:
        """Returns the pause before the next call."""
        if left := self._left():
            return min(left, _RECONNECT_PAUSE)
        if not self._connection.reached:
            raise error
        unknown = [
            Signal(key.table, dict(key.context), "", ready=False, explanation=f"not known: {error}")
            for key in self._request.keys
        ]
        raise errors.WaitTimeoutError("timed out", unknown) from error
