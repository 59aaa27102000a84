"""One task for each thing that the tests ask of the provider, all in one DAG run."""

import os
import signal
from datetime import UTC, datetime, timedelta
from pathlib import Path

from airflow import DAG
from airflow.providers.apache.spark.operators.spark_sql import SparkSqlOperator
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow_tollkeeper import (
    DqSqlCheck,
    TollkeeperDqOperator,
    TollkeeperOperator,
    TollkeeperSensor,
    TollkeeperSignalEmitter,
    TollkeeperStrategy,
    strategy_registry,
    tollkeeper_sql_task_group,
)
from airflow_tollkeeper._compat import BaseOperator
from tollkeeper import NullCheck, RowCountCheck, SqlCheck

try:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.python import PythonOperator
    from airflow.providers.standard.triggers.temporal import TimeDeltaTrigger
    from airflow.sdk import task
except ImportError:
    from airflow.decorators import task
    from airflow.operators.bash import BashOperator
    from airflow.operators.python import PythonOperator
    from airflow.triggers.temporal import TimeDeltaTrigger

DAY = {"ds": "{{ ds }}"}
ONCE = {
    "schedule": "@once",
    "start_date": datetime(2026, 1, 15, tzinfo=UTC),
}
# Airflow fails a task whose trigger fires before its worker has been seen to exit.
SOON = 20
MODES = {
    "poke": {},
    "reschedule": {"mode": "reschedule", "poke_interval": 30},
    "deferrable": {"deferrable": True},
}


def note(name, text="ran"):
    """Returns how many notes of this name there are now."""
    with Path(os.environ["AIRFLOW_HOME"], "notes", name).open("a+") as file:
        print(text, file=file)
        file.seek(0)
        return len(file.readlines())


def note_failure(context):
    note(f"{context['ti'].task_id}.error", repr(context.get("exception")))


def gate(name, operator, **arguments):
    table = f"public.{name}" if "backend" in arguments else name
    arguments = {"table": table, "checks": [NullCheck("id")], **arguments}
    return TollkeeperOperator(task_id=name, operator=operator, **arguments)


def bash(command, **arguments):
    return BashOperator(task_id="inner", bash_command=command, **arguments)


def python(function, *arguments):
    return PythonOperator(task_id="inner", python_callable=function, op_args=arguments)


def sql(text):
    return SQLExecuteQueryOperator(task_id="inner", conn_id="dw", sql=text)


def write(value, tollkeeper_ref):
    Path(tollkeeper_ref).write_text(f"id\n{value}\n")
    return "returned"


def count_runs(name, tollkeeper_ref):
    write(note(name), tollkeeper_ref)


def die_once(tollkeeper_ref):
    if note("dead_attempt") == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    write(1, tollkeeper_ref)


def fail_once(*_):
    if note("after_publish") == 1:
        raise OSError("the worker lost its database")


def get_killed(tollkeeper_ref):
    write(1, tollkeeper_ref)
    os.kill(os.getpid(), signal.SIGTERM)


class Unknown(BaseOperator):
    template_fields = ("path",)

    def __init__(self, *, path=None, **arguments):
        super().__init__(task_id=arguments.pop("task_id", "inner"), **arguments)
        self.path = path

    def execute(self, context):
        if self.path:
            write(1, self.path)


class Registered(Unknown):
    pass


class SetsPath(TollkeeperStrategy):
    def redirect(self, operator, session):
        operator.path = session.ref

    def restore(self, operator):
        note("restored")


class Defers(Unknown):
    def execute(self, context):
        self.defer(
            trigger=TimeDeltaTrigger(timedelta(seconds=SOON)), method_name="finish", kwargs={"n": 7}
        )

    def finish(self, context, n, event):
        write(n, self.path)


class NeverResumes(Unknown):
    def execute(self, context):
        trigger = TimeDeltaTrigger(timedelta(hours=1))
        self.defer(trigger=trigger, method_name="execute", timeout=timedelta(seconds=SOON))


strategy_registry.register(Registered, SetsPath())
DEFAULTS = {"on_failure_callback": note_failure, "retry_delay": timedelta(0)}
NO_ID = 'printf "id,x\\n,1\\n" > "$TOLLKEEPER_REF"'

with DAG("scenarios", default_args=DEFAULTS, params={"source": "source"}, **ONCE):
    gate(
        "bash",
        bash('printf "id,day\\n{{ params.id }},{{ ds }}\\n" > "$TOLLKEEPER_REF"', params={"id": 5}),
        checks=[SqlCheck("today", "day = '{{ ds }}'")],
        execution_ctx=DAY,
    )
    number = PythonOperator(task_id="number", python_callable=lambda: 42)
    gate("python", python(write, number.output))
    gate("taskflow", task(lambda tollkeeper_ref=None: write(3, tollkeeper_ref), task_id="inner")())
    gate("unknown", Unknown(task_id="unknown", path="{{ tollkeeper_ref }}"))
    gate("registered", Registered(task_id="inner"))
    gate("unredirected", Unknown(task_id="inner"), retries=2)
    gate("spark_submit", SparkSubmitOperator(task_id="inner", application="a.py", conn_id="spark"))
    gate("spark_sql", SparkSqlOperator(task_id="inner", sql="SELECT 1", conn_id="spark"))
    gate("defers", Defers(task_id="inner", path="{{ tollkeeper_ref }}"))
    gate("never_resumes", NeverResumes(task_id="inner"))
    TollkeeperOperator.partial(
        task_id="mapped", operator=python(write, 9), table="mapped", checks=[NullCheck("id")]
    ).expand(execution_ctx=[{"part": "a"}, {"part": "b"}])

    failing = gate("failing", bash(NO_ID))
    gate("degraded", bash(NO_ID), on_failure="continue")
    gate("crashing", bash(NO_ID + "; exit 3"))
    gate("skipping", bash("exit 99"))
    gate("killed", python(get_killed))
    gate("dead_attempt", python(die_once), retries=1, session_options={"queue": True})
    gate("once", python(count_runs, "once"), retries=1, post_execute=fail_once)

    in_pg = {"backend": "pg", "write_mode": "replace", "checks": [RowCountCheck(0)]}
    gate("inserted", sql("INSERT INTO public.inserted SELECT * FROM source"), **in_pg)
    gate("deleted", sql(["DELETE FROM deleted", "INSERT INTO public.deleted VALUES (9)"]), **in_pg)
    gate("untouched", Unknown(task_id="inner"), **in_pg)
    no_twos = DqSqlCheck("no_twos", "SELECT * FROM {table} WHERE id = 2", "dw")
    gate(
        "rejected", sql("INSERT INTO public.rejected TABLE source"), backend="pg", checks=[no_twos]
    )
    gate("direct", sql("INSERT INTO direct TABLE source"), backend="direct")
    tollkeeper_sql_task_group(
        group_id="group",
        sql="grouped.sql",
        conn_id="dw",
        table="public.grouped",
        dialect="postgres",
        execution_ctx=DAY,
        sensor_args={"deferrable": True},
        **in_pg,
    )

    today = DqSqlCheck("today", "SELECT * FROM {table} WHERE day <> '{{ ds }}'; ")
    good = TollkeeperDqOperator(task_id="good_dq", table="good", conn_id="dw", checks=[today])
    bad = TollkeeperDqOperator(task_id="bad_dq", table="bad", conn_id="dw", checks=[today, no_twos])
    for name, upstream, table, expected in [
        ("good_signal", good, "good", ["today"]),
        ("incomplete_signal", good, "good", ["today", "other"]),
        ("foreign_signal", good, "foreign", ["today"]),
        ("bad_signal", bad, "bad", ["today"]),
    ]:
        upstream >> TollkeeperSignalEmitter(task_id=name, table=table, expected_checks=expected)

    for mode, how in MODES.items():
        limit = 2 if mode == "poke" else SOON
        TollkeeperSensor(task_id=f"{mode}_ready", table="late", execution_ctx=DAY, **how)
        TollkeeperSensor(task_id=f"{mode}_timeout", table="never", timeout=limit, retries=2, **how)
        TollkeeperSensor(
            task_id=f"{mode}_soft", table="never", timeout=limit, soft_fail=True, **how
        )
        TollkeeperSensor(task_id=f"{mode}_fast", table="doomed", fail_fast=True, retries=2, **how)

with DAG("cleared", default_args=DEFAULTS, **ONCE):
    gate("again", python(count_runs, "again"), retries=1)
