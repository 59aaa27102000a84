"""A load that waits for whatever its SQL reads, and then goes through the gate."""

from collections.abc import Mapping, Sequence
from typing import Any

from airflow_tollkeeper import _inner
from airflow_tollkeeper._compat import TaskGroup
from airflow_tollkeeper.hook import DEFAULT_CONN_ID
from airflow_tollkeeper.operator import TollkeeperOperator
from airflow_tollkeeper.sensor import TollkeeperSensor
from airflow_tollkeeper.strategies import REF


class SourcesSensor(TollkeeperSensor):
    """Reads SQL that is written for a session, before there is one."""

    def __init__(self, *, writes: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.writes = writes

    def render_template_fields(self, context: Any, jinja_env: Any = None) -> None:
        context[REF] = self.render_template(self.writes, context, jinja_env)
        super().render_template_fields(context, jinja_env)


def tollkeeper_task_group(
    *,
    operator: Any,
    table: str,
    group_id: str | None = None,
    sql: str | Sequence[str] | None = None,
    dialect: str | None = None,
    execution_ctx: Mapping[str, Any] | None = None,
    sensor_args: Mapping[str, Any] | None = None,
    tollkeeper_conn_id: str = DEFAULT_CONN_ID,
    **gate_args: Any,
) -> Any:
    """Makes the tasks `wait_for_sources >> publish`, in a group named after the operator.

    The sources are read from `sql`, by default the operator's, once it is rendered. `sensor_args`
    go to the TollkeeperSensor, and the other keywords to the TollkeeperOperator.
    """
    operator = _inner.detach(operator)
    if not (sql := sql or getattr(operator, "sql", None)):
        raise ValueError(f"{type(operator).__name__} has no `sql`, so give the group one")
    shared = {
        "execution_ctx": execution_ctx,
        "tollkeeper_conn_id": tollkeeper_conn_id,
        "params": gate_args.pop("params", None),
    }
    sensor_args = dict(sensor_args or {})
    # A rule is for entering the group. Inside it, nothing publishes unless the wait succeeded.
    if "trigger_rule" in gate_args:
        sensor_args.setdefault("trigger_rule", gate_args["trigger_rule"])
    gate_args["trigger_rule"] = "all_success"
    ignored = sensor_args.pop("ignore", ())
    ignore = [table, *([ignored] if isinstance(ignored, str) else ignored)]

    dag = gate_args.pop("dag", None) or (operator.dag if operator.has_dag() else None)
    with TaskGroup(group_id or operator.task_id.rpartition(".")[2], dag=dag) as group:
        place = {"dag": group.dag, "task_group": group}
        sensor = SourcesSensor(
            task_id="wait_for_sources",
            writes=table,
            sql=sql,
            dialect=dialect,
            ignore=ignore,
            **(shared | place | sensor_args),
        )
        _inner.inherit(sensor, operator)
        sensor >> TollkeeperOperator(
            task_id="publish", operator=operator, table=table, **(shared | place | gate_args)
        )
    return group


def tollkeeper_sql_task_group(
    *, group_id: str, sql: str | Sequence[str], conn_id: str, table: str, **arguments: Any
) -> Any:
    """As `tollkeeper_task_group`, around SQL that runs on the Airflow connection `conn_id`."""
    from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

    operator = SQLExecuteQueryOperator(task_id=group_id, sql=sql, conn_id=conn_id)
    return tollkeeper_task_group(operator=operator, table=table, group_id=group_id, **arguments)
