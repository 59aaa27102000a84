"""Checks that run through an Airflow connection, and a signal that follows from them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from tollkeeper import AuditFailedError, BaseCheck, CheckResult, Signal, _values

from airflow_tollkeeper._compat import AirflowFailException, BaseHook, BaseOperator
from airflow_tollkeeper.hook import DEFAULT_CONN_ID, TollkeeperHook

RESULTS = "tollkeeper_dq_results"
_PART = r'(?:\w[\w$]*|"[^"\\]+"|`[^`\\]+`)'


class DqSqlCheck(BaseCheck):
    """Passes if a SELECT returns no row. `{table}` stands for the table, or for the sealed one in
    a TollkeeperOperator, where the check needs a `conn_id`."""

    def __init__(self, name: str, sql: str, conn_id: str | None = None) -> None:
        self._name = name
        self.sql = sql
        self.conn_id = conn_id

    @property
    def name(self) -> str:
        return self._name

    def rendered(self, task: Any, context: Any) -> "DqSqlCheck":
        return DqSqlCheck(self.name, task.render_template(self.sql, context), self.conn_id)

    def run(self, version_ref: str, *, conn: Any | None = None) -> CheckResult:
        """`conn` is a database hook, for a check with no connection of its own."""
        if self.conn_id:
            conn = BaseHook.get_connection(self.conn_id).get_hook()
        if conn is None:
            raise ValueError(f"the check {self.name} has no conn_id")
        if "{table}" in self.sql and not re.fullmatch(rf"{_PART}(\.{_PART})*", version_ref):
            raise ValueError(f"{version_ref!r} is not a name that can stand in SQL")
        query = self.sql.strip().removesuffix(";").replace("{table}", version_ref)
        count = int(conn.get_first(f"SELECT COUNT(*) FROM (\n{query}\n) violations")[0])
        return CheckResult(self.name, count == 0, f"{count:,} violations", violations=count)


class TollkeeperDqOperator(BaseOperator):
    """Runs SQL checks on a table that is already in production. If one does not pass, it withdraws
    the table's signal and fails."""

    template_fields: Sequence[str] = ("table", "conn_id", "execution_ctx", "tollkeeper_conn_id")
    template_ext: Sequence[str] = (".sql",)
    ui_color = "#f3d9a4"

    def __init__(
        self,
        *,
        table: str,
        conn_id: str,
        checks: Sequence[DqSqlCheck],
        execution_ctx: Mapping[str, Any] | None = None,
        tollkeeper_conn_id: str = DEFAULT_CONN_ID,
        **kwargs: Any,
    ) -> None:
        if not checks:
            raise ValueError("a TollkeeperDqOperator needs at least one check")
        super().__init__(**kwargs)
        self.table = table
        self.conn_id = conn_id
        self.checks = list(checks)
        self.execution_ctx = execution_ctx
        self.tollkeeper_conn_id = tollkeeper_conn_id

    def execute(self, context: Any) -> None:
        results = [self._run(check, context) for check in self.checks]
        record = {
            "subject": _subject(self.table, self.execution_ctx),
            "results": [[each.check_name, each.passed, each.details] for each in results],
        }
        context["ti"].xcom_push(RESULTS, record)
        if failed := [result for result in results if not result.passed]:
            error = AuditFailedError(self.table, self.table, failed)
            signals = TollkeeperHook(self.tollkeeper_conn_id).get_conn().signals
            signals.delete(self.table, self.execution_ctx, str(error))
            raise error

    def _run(self, check: DqSqlCheck, context: Any) -> CheckResult:
        try:
            hook = BaseHook.get_connection(self.conn_id).get_hook()
            result = check.rendered(self, context).run(self.table, conn=hook)
        except Exception as error:
            result = CheckResult(check.name, False, f"it could not run: {error}")
        self.log.info("%s  %s", "PASSED" if result.passed else "FAILED", result)
        return result


class TollkeeperSignalEmitter(BaseOperator):
    """Raises a table's signal, if the TollkeeperDqOperators directly upstream ran each of
    `expected_checks` on that table and context, and all their checks passed."""

    template_fields: Sequence[str] = ("table", "execution_ctx", "metadata", "tollkeeper_conn_id")
    ui_color = "#c8e6c9"

    def __init__(
        self,
        *,
        table: str,
        expected_checks: Sequence[str],
        execution_ctx: Mapping[str, Any] | None = None,
        metadata: Mapping[str, str] | None = None,
        tollkeeper_conn_id: str = DEFAULT_CONN_ID,
        **kwargs: Any,
    ) -> None:
        if not expected_checks or isinstance(expected_checks, str):
            raise ValueError("expected_checks must list at least one check's name")
        super().__init__(**kwargs)
        # A task that did not run this time keeps its results from the last.
        if self.trigger_rule != "all_success":
            raise ValueError('a TollkeeperSignalEmitter needs trigger_rule="all_success"')
        self.table = table
        self.expected_checks = list(expected_checks)
        self.execution_ctx = execution_ctx
        self.metadata = metadata
        self.tollkeeper_conn_id = tollkeeper_conn_id

    def execute(self, context: Any) -> None:
        subject = _subject(self.table, self.execution_ctx)
        records = []
        for task_id in sorted(self.upstream_task_ids):
            pulled = context["ti"].xcom_pull(task_ids=task_id, key=RESULTS)
            # A mapped task gives one for each of its instances.
            records += [pulled] if isinstance(pulled, dict) else list(pulled or ())
        results = [
            r for each in records if each and each["subject"] == subject for r in each["results"]
        ]

        ran = {name for name, _, _ in results}
        problems = [f"{name}: {details}" for name, passed, details in results if not passed]
        problems += [f"{name}: no result" for name in self.expected_checks if name not in ran]
        if problems:
            raise AirflowFailException(f"{self.table} gets no signal: " + "; ".join(problems))
        signal = Signal(
            self.table,
            dict(self.execution_ctx or {}),
            check_summary=f"{len(results)} passed",
            metadata=dict(self.metadata or {}),
        )
        TollkeeperHook(self.tollkeeper_conn_id).get_conn().signals.write(signal)


def _subject(table: str, execution_ctx: Mapping[str, Any] | None) -> dict[str, Any]:
    return {"table": table.lower(), "context": _values.context(execution_ctx)}
