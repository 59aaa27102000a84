"""Write-Audit-Publish around any operator."""

import contextlib
import copy
import dataclasses
import hashlib
import threading
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal

from tollkeeper import AuditFailedError, BaseCheck, Tollkeeper, TollkeeperSession, api
from tollkeeper.checks.builtin import DaemonCheck
from tollkeeper.errors import NothingWrittenError, TollkeeperError, WrongStateError
from tollkeeper.session import Notify

from airflow_tollkeeper import _inner
from airflow_tollkeeper._compat import (
    AirflowFailException,
    AirflowRescheduleException,
    AirflowSkipException,
    BaseOperator,
    TaskDeferred,
)
from airflow_tollkeeper.dq import DqSqlCheck
from airflow_tollkeeper.hook import DEFAULT_CONN_ID, TollkeeperHook
from airflow_tollkeeper.strategies import HOW_TO_REDIRECT, REF, backend_of, strategy_registry

# Nothing renews the lease while the inner operator is deferred.
_DEFERRED_LEASE = timedelta(hours=24)


class TollkeeperOperator(BaseOperator):
    """Runs `operator` against a staged version of `table`, and publishes it if the checks pass.

    Retries, pools and the like are this task's; those of the inner operator are not used.
    `session_options` and `audit_options` are more keywords for `Tollkeeper.table` and `audit`.
    """

    template_fields: Sequence[str] = (
        "table",
        "backend",
        "engine",
        "execution_ctx",
        "session_options",
        "tollkeeper_conn_id",
    )
    ui_color = "#f3d9a4"

    def __init__(
        self,
        *,
        operator: Any,
        table: str,
        backend: str | None = None,
        checks: Sequence[BaseCheck] = (),
        engine: str | None = None,
        on_failure: Literal["stop", "continue"] = "stop",
        execution_ctx: Mapping[str, Any] | None = None,
        on_notify: Notify | None = None,
        format: Literal["csv", "parquet", "jsonl"] | None = None,
        # Not `mode`, which default_args often sets for sensors.
        write_mode: Literal["replace", "append", "replace-context"] | None = None,
        allow_empty: bool = False,
        session_options: Mapping[str, Any] | None = None,
        audit_options: Mapping[str, Any] | None = None,
        tollkeeper_conn_id: str = DEFAULT_CONN_ID,
        **kwargs: Any,
    ) -> None:
        if on_failure not in ("stop", "continue"):
            raise ValueError(f'on_failure is "stop" or "continue", not {on_failure!r}')
        # First, since the two may have one task id.
        operator = _inner.detach(operator)
        super().__init__(**kwargs)
        self.operator = operator
        self.table = table
        self.backend = backend
        self.checks = list(checks)
        self.engine = engine
        self.on_failure = on_failure
        self.execution_ctx = execution_ctx
        self.on_notify = on_notify
        self.format = format
        self.write_mode = write_mode
        self.allow_empty = allow_empty
        self.session_options = session_options
        self.audit_options = audit_options
        self.tollkeeper_conn_id = tollkeeper_conn_id
        self._session: TollkeeperSession | None = None
        self._running: Any = None
        self._killed = False
        _inner.inherit(self, operator)

    @classmethod
    def partial(cls, **kwargs: Any) -> Any:
        # A mapped task is constructed only when it runs, too late to take the operator out.
        operator = _inner.detach(kwargs.pop("operator", None))
        if operator.upstream_task_ids:
            raise ValueError("the operator in a mapped task cannot have upstream tasks of its own")
        return super().partial(operator=_inner.Boxed(operator), **kwargs)

    def execute(self, context: Any) -> Any:
        # A task that was cleared while deferred left its session live, and could queue behind it.
        key = self._run_key(context)
        task = key.rpartition(":")[0]
        self._abandon(lambda other: other != key and other.startswith(task), "its task was cleared")
        session = self._client().table(
            self.table,
            self.execution_ctx,
            backend=self.backend,
            format=self.format,
            mode=self.write_mode,
            **{"run_key": key, **(self.session_options or {})},
        )

        def start(inner: Any, inner_context: Any) -> Any:
            _inner.call_hook(inner, "pre_execute", inner_context)
            return inner.execute(context=inner_context)

        return self._gate(session, context, start)

    def resume(
        self, context: Any, session_id: str, method: str, arguments: dict[str, Any], **event: Any
    ) -> Any:
        """Goes on after the inner operator's trigger has fired."""
        return self._gate(
            self._client().attach(session_id),
            context,
            lambda inner, its: inner.resume_execution(method, {**arguments, **event}, its),
        )

    def resume_execution(self, next_method: str, next_kwargs: Any, context: Any) -> Any:
        if next_method != "resume":
            # The trigger failed, and Airflow has dropped the arguments that named the session.
            key = self._run_key(context)
            self._abandon(lambda other: other == key, "its trigger failed")
        return super().resume_execution(next_method, next_kwargs, context)

    def _abandon(self, has_run_key: Callable[[str], bool], why: str) -> None:
        client = self._client()
        for page in client.pages(api.ListSessionsRequest(table=self.table, live_only=True)):
            for session in page.sessions:
                if has_run_key(session.run_key):
                    client.attach(session.id).rollback(why, write_failed=True)

    def on_kill(self) -> None:
        self._killed = True
        try:
            if self._running is not None:
                self._running.on_kill()
        finally:
            # This may be a signal handler that interrupted a call, whose locks it must not need.
            thread = threading.Thread(target=self._roll_back_killed, daemon=True)
            thread.start()
            thread.join(10)

    def _roll_back_killed(self) -> None:
        try:
            if self._session and self._session.state != "published":
                self._session.rollback("its task was killed", write_failed=True)
        except TollkeeperError as error:
            self.log.warning("The session was not rolled back: %s", error)

    def _client(self) -> Tollkeeper:
        return TollkeeperHook(self.tollkeeper_conn_id).get_conn()

    def _run_key(self, context: Any) -> str:
        """The same for every retry. Clearing a task raises its `max_tries`, and a run that is
        deleted and made again has a new start."""
        ti, started = context["ti"], context["dag_run"].start_date
        run = (ti.dag_id, ti.run_id, ti.task_id, ti.map_index, started and started.timestamp())
        task, attempt = (
            hashlib.sha256(repr(part).encode()).hexdigest()[:24]
            for part in (run, (ti.max_tries, self.retries))
        )
        return f"airflow:{ti.dag_id[:50]}:{ti.task_id[-50:]}:{task}:{attempt}"

    def _gate(
        self, session: TollkeeperSession, context: Any, run: Callable[[Any, Any], Any]
    ) -> Any:
        self._session = session
        result = None
        with session:
            context["ti"].xcom_push(REF, session.ref)
            if session.already_published:
                self.log.info("An earlier try has published %s, so nothing runs.", session.table)
                self._push_report(session, context)
            else:
                result = self._write(session, context, run)
                self._audit(session, context)
                self._stop_if_killed()
                session.publish()
                self.log.info("Published %s at %s", session.table, session.published_ref)
        context["ti"].xcom_push("tollkeeper_published_ref", session.published_ref)
        return result

    def _write(
        self, session: TollkeeperSession, context: Any, run: Callable[[Any, Any], Any]
    ) -> Any:
        if session.state != "open":
            raise WrongStateError(f"session {session.id} ended: {session.info.rollback_details}")
        context[REF] = session.ref
        context["tollkeeper_session"] = session
        inner, inner_context = _inner.rendered(self.operator, self, context)
        with contextlib.ExitStack() as stack:
            if strategy := strategy_registry.get(type(inner)):
                strategy.redirect(inner, session)
                stack.callback(strategy.restore, inner)
            self._running = inner
            stack.callback(setattr, self, "_running", None)
            self._stop_if_killed()
            try:
                result = run(inner, inner_context)
            except TaskDeferred as deferral:
                session.release(_DEFERRED_LEASE)
                state = {"method": deferral.method_name, "arguments": deferral.kwargs or {}}
                deferral.method_name, deferral.kwargs = (
                    "resume",
                    {"session_id": session.id, **state},
                )
                raise
            except (AirflowSkipException, AirflowRescheduleException):
                # No writer failed, so those who wait must not give up.
                session.rollback("its task was skipped or rescheduled")
                raise
            _inner.call_hook(inner, "post_execute", inner_context, result)
        self._stop_if_killed()
        return result if inner.do_xcom_push else None

    def _stop_if_killed(self) -> None:
        # Airflow 3 lets a killed task run on, and a killed writer may return as if it had finished.
        if self._killed:
            raise WrongStateError(f"the task was killed, so {self.table} is not published")

    def _audit(self, session: TollkeeperSession, context: Any) -> None:
        nothing = f"{type(self.operator).__name__} staged nothing at {session.ref}. "
        try:
            session.audit(
                [self._rendered_check(check, context) for check in self.checks],
                on_failure=self.on_failure,
                on_notify=self.on_notify,
                engine=self.engine,
                **(self.audit_options or {}),
            )
        except NothingWrittenError as error:
            raise AirflowFailException(nothing + HOW_TO_REDIRECT) from error
        except AuditFailedError:
            self._push_report(session, context)
            if _staged_no_rows(session):
                self.log.error("%s%s", nothing, HOW_TO_REDIRECT)
            raise
        self._push_report(session, context)
        if not self.allow_empty and _staged_no_rows(session):
            advice = " If no rows is a valid load, set allow_empty=True."
            raise AirflowFailException(nothing + HOW_TO_REDIRECT + advice)

    def _rendered_check(self, check: BaseCheck, context: Any) -> BaseCheck:
        """Renders a check's SQL, and nothing else: a pattern or a value may hold braces."""
        if isinstance(check, DqSqlCheck):
            return check.rendered(self, context)
        if isinstance(check, DaemonCheck):
            check = copy.deepcopy(check)
            for fields in (check.fields, *check.fields.values()):
                for name in {"where", "sql"} & set(fields if isinstance(fields, dict) else ()):
                    fields[name] = fields[name] and str(self.render_template(fields[name], context))
        return check

    def _push_report(self, session: TollkeeperSession, context: Any) -> None:
        report = dataclasses.asdict(session.report) | {"passed": session.report.passed}
        for entry in report["results"]:
            # Rows of data do not belong in Airflow's database.
            del entry["samples"]
        for result in session.report.results:
            self.log.info("%s  %s", result.outcome.upper(), result)
        context["ti"].xcom_push("tollkeeper_report", report)


def _staged_no_rows(session: TollkeeperSession) -> bool:
    """A staging table or a branch exists from the start, so only its rows tell."""
    if session.report.row_count != 0 or session.info.size_bytes:
        return False
    isolates: bool = backend_of(session).isolation != api.Backend.ISOLATION_NONE
    return isolates
