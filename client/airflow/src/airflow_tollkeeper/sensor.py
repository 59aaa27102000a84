"""Waits for tables, in any of Airflow's three ways."""

import dataclasses
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any

from tollkeeper import _values

from airflow_tollkeeper._compat import (
    AirflowFailException,
    AirflowSensorTimeout,
    AirflowSkipException,
    BaseSensorOperator,
    conf,
)
from airflow_tollkeeper._question import Answer, Question
from airflow_tollkeeper.hook import DEFAULT_CONN_ID
from airflow_tollkeeper.triggers import TollkeeperWaitTrigger


class TollkeeperSensor(BaseSensorOperator):
    """Waits for `table`, which may be a list, and for the tables that `sql` reads.

    Each is asked for in `execution_ctx`, unless `table_ctx` has a context for it. Running out of
    time and failing fast both end the task with no retry, or skip it under `soft_fail`.
    """

    template_fields: Sequence[str] = (
        "table",
        "sql",
        "ignore",
        "execution_ctx",
        "table_ctx",
        "tollkeeper_conn_id",
    )
    template_ext: Sequence[str] = (".sql",)
    ui_color = "#d7e8f7"

    def __init__(
        self,
        *,
        table: str | Sequence[str] = (),
        execution_ctx: Mapping[str, Any] | None = None,
        table_ctx: Mapping[str, Mapping[str, Any]] | None = None,
        sql: str | Sequence[str] = "",
        dialect: str | None = None,
        default_catalog: str | None = None,
        default_schema: str | None = None,
        ignore: str | Sequence[str] = (),
        allow_incomplete_lineage: bool = False,
        any_table: bool = False,
        accept_degraded: bool = False,
        refuse_stale: bool = False,
        fail_fast: bool = False,
        grace: float | timedelta = 0,
        deferrable: bool | None = None,
        tollkeeper_conn_id: str = DEFAULT_CONN_ID,
        **kwargs: Any,
    ) -> None:
        if not table and not sql:
            raise ValueError("a TollkeeperSensor needs a table or sql")
        super().__init__(**kwargs)
        self.table = table
        self.execution_ctx = execution_ctx
        self.table_ctx = table_ctx
        self.sql = sql
        self.dialect = dialect
        self.default_catalog = default_catalog
        self.default_schema = default_schema
        self.ignore = ignore
        self.allow_incomplete_lineage = allow_incomplete_lineage
        self.any_table = any_table
        self.accept_degraded = accept_degraded
        self.refuse_stale = refuse_stale
        self.fail_fast = fail_fast
        self.grace = grace
        if deferrable is None:
            deferrable = conf.getboolean("operators", "default_deferrable", fallback=False)
        self.deferrable = deferrable
        self.tollkeeper_conn_id = tollkeeper_conn_id

    def execute(self, context: Any) -> list[dict[str, Any]]:
        deadline = time.time() + self.timeout
        if self.deferrable:
            if not self.poke(context):
                trigger = TollkeeperWaitTrigger(dataclasses.asdict(self._question()), deadline)
                # The trigger keeps the time. This is for when no triggerer runs.
                limit = timedelta(seconds=self.timeout, minutes=5)
                self.defer(trigger=trigger, method_name="conclude", timeout=limit)
        elif self.reschedule:
            try:
                super().execute(context)
            except (AirflowSensorTimeout, AirflowSkipException):
                if not hasattr(self, "_answer"):
                    raise
        else:
            self._answer = self._question().ask(deadline)
        return self.conclude(context, self._answer)

    def poke(self, context: Any) -> bool:
        """Says whether the wait is over, for better or worse."""
        self._answer = self._question().ask(0)
        if self._answer["result"] == "waiting":
            self.log.info("Waiting for %s", self._answer["message"])
        return self._answer["result"] != "waiting"

    def conclude(self, context: Any, event: Answer) -> list[dict[str, Any]]:
        if event["result"] == "ready":
            return event["signals"]
        kind, message = AirflowFailException, event["message"]
        if event["result"] == "waiting":
            kind, message = AirflowSensorTimeout, f"timed out after {self.timeout:g} s: {message}"
        if self.soft_fail or getattr(self, "never_fail", False):
            kind = AirflowSkipException
        raise kind(message)

    def _get_next_poke_interval(self, start: Any, elapsed: Callable[[], float], count: int) -> Any:
        # The last poke comes when the time is up, not up to an interval later.
        interval = super()._get_next_poke_interval(start, elapsed, count)
        return max(min(interval, self.timeout - elapsed()), 0)

    def _question(self) -> Question:
        tables, sql = _listed(self.table), "\n;\n".join(_listed(self.sql))
        if not tables and not sql.strip():
            raise AirflowFailException("the sensor's templates gave neither a table nor SQL")
        return Question(
            conn_id=self.tollkeeper_conn_id,
            tables=tables,
            sql=sql,
            dialect=self.dialect,
            default_catalog=self.default_catalog,
            default_schema=self.default_schema,
            ignore=_listed(self.ignore),
            allow_incomplete_lineage=self.allow_incomplete_lineage,
            context=_values.context(self.execution_ctx),
            contexts={name: _values.context(ctx) for name, ctx in (self.table_ctx or {}).items()},
            options={
                "any": self.any_table,
                "accept_degraded": self.accept_degraded,
                "refuse_stale": self.refuse_stale,
                "fail_fast": self.fail_fast,
                "grace": _values.seconds(self.grace),
            },
        )


def _listed(value: str | Sequence[str]) -> list[str]:
    return [value] if isinstance(value, str) else list(value)
