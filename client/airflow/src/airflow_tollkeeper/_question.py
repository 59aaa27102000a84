"""What a sensor asks, and the answer, as plain data: the same on a worker and in a triggerer."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from tollkeeper import Signal, Tollkeeper, api, errors

from airflow_tollkeeper.hook import TollkeeperHook

_RETRY_PAUSE = 1


class Answer(TypedDict):
    result: Literal["ready", "waiting", "failed"]
    message: str
    signals: list[dict[str, Any]]


def summary(signal: Signal) -> dict[str, Any]:
    return {
        "table": signal.table_name,
        "execution_ctx": signal.execution_ctx,
        "ready": signal.ready,
        "status": signal.status,
        "revision": signal.revision,
        "published_ref": signal.published_ref,
    }


@dataclass
class Question:
    conn_id: str
    tables: list[str]
    sql: str
    dialect: str | None
    ignore: list[str]
    allow_incomplete_lineage: bool
    context: dict[str, str]
    contexts: dict[str, dict[str, str]]
    # Keywords of `wait_many`.
    options: dict[str, Any]
    default_catalog: str | None = None
    default_schema: str | None = None

    def ask(self, deadline: float) -> Answer:
        """Waits until `deadline`, in seconds since the epoch. It asks at least once."""
        client = TollkeeperHook(self.conn_id).get_conn()
        while True:
            try:
                keys = self._keys(client)
                wait = client.signals.wait_many
                return _ready(keys and wait(keys, timeout_s=_left(deadline), **self.options))
            except errors.TollkeeperError as error:
                if (answer := _not_ready(error))["result"] == "failed" or not _left(deadline):
                    return answer
            time.sleep(min(_left(deadline), _RETRY_PAUSE))

    async def ask_async(self, client: Tollkeeper, deadline: float) -> Answer:
        while True:
            try:
                keys = await asyncio.to_thread(self._keys, client)
                wait = client.signals.wait_many_async
                return _ready(keys and await wait(keys, timeout_s=_left(deadline), **self.options))
            except errors.TollkeeperError as error:
                if (answer := _not_ready(error))["result"] == "failed" or not _left(deadline):
                    return answer
            await asyncio.sleep(min(_left(deadline), _RETRY_PAUSE))

    def _keys(self, client: Tollkeeper) -> list[Any]:
        tables = list(self.tables)
        if self.sql:
            lineage = client.call(
                api.ExtractLineageRequest(
                    sql=self.sql.encode(),
                    dialect=self.dialect,
                    default_catalog=self.default_catalog,
                    default_schema=self.default_schema,
                )
            )
            if lineage.warnings and not self.allow_incomplete_lineage:
                raise errors.InvalidSqlError(
                    "the SQL may read tables that cannot be seen: " + "; ".join(lineage.warnings),
                    "name them in `table`, and set allow_incomplete_lineage=True",
                )
            # A load that reads its own table would wait for itself. One that only marks the rows
            # that it took from a table still needs that table.
            filled = {flow.sink.lower() for flow in lineage.flows}
            taken = {flow.source.lower() for flow in lineage.flows}
            own = {sink.lower() for sink in lineage.sinks} - (taken - filled)
            tables += [
                source
                for source in sorted(lineage.sources)
                if source.lower() not in own | {name.lower() for name in self.ignore}
            ]
        contexts = {name.lower(): context for name, context in self.contexts.items()}
        return [(name, contexts.get(name.lower(), self.context)) for name in dict.fromkeys(tables)]


def _left(deadline: float) -> float:
    return max(deadline - time.time(), 0)


def _ready(signals: list[Signal]) -> Answer:
    return {"result": "ready", "message": "", "signals": [summary(each) for each in signals]}


def _not_ready(error: errors.TollkeeperError) -> Answer:
    may_pass = isinstance(error, errors.WaitTimeoutError | errors.UnavailableError)
    message = str(error).removeprefix("timed out: ")
    return {"result": "waiting" if may_pass else "failed", "message": message, "signals": []}
