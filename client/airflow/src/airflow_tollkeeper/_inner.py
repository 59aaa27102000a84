"""Takes an operator out of its DAG, and runs it inside another task."""

import copy
from typing import Any

from airflow_tollkeeper._compat import BaseOperator, XComArg


class Boxed:
    """Hides an operator from Airflow 2, which would serialize it as a task and fail to read it."""

    def __init__(self, operator: Any) -> None:
        self.operator = operator

    def __repr__(self) -> str:
        return type(self.operator).__name__


def detach(given: Any) -> Any:
    """An operator joins the DAG that it is made in, where it would run with no gate."""
    # Calling a @task function gives its operator's output.
    operator = getattr(given, "operator", given) if isinstance(given, (XComArg, Boxed)) else given
    if not isinstance(operator, BaseOperator):
        raise TypeError(
            f"cannot wrap a {type(operator).__name__}: give one operator that is not mapped"
        )
    if operator.has_dag() and operator.dag.task_dict.get(operator.task_id) is operator:
        if operator.downstream_task_ids:
            raise ValueError(f"tasks follow {operator.task_id}: set them after its wrapper instead")
        for upstream in operator.upstream_list:
            upstream.downstream_task_ids.discard(operator.task_id)
        operator.dag._remove_task(operator.task_id)
    return operator


def inherit(task: Any, operator: Any) -> None:
    """Gives `task` what the operator's templates need: its upstream tasks, and its own params."""
    if operator.has_dag():
        task.set_upstream(operator.upstream_list)
    for field in operator.template_fields:
        XComArg.apply_upstream_relationship(task, getattr(operator, field, None))
    shared = operator.dag.params.dump() if operator.has_dag() else {}
    for name, value in operator.params.dump().items():
        if name not in shared or shared[name] != value:
            task.params.update({name: operator.params.get_param(name)})


def rendered(operator: Any, task: Any, context: Any) -> tuple[Any, Any]:
    """Returns a copy of the operator that is ready to run as `task`, and the context for it."""
    inner = operator.prepare_for_execution()
    # Assigning it would put the copy into the DAG.
    vars(inner)["_dag"] = task.dag
    inner.task_id = task.task_id
    inner.allow_nested_operators = True
    context = copy.copy(context)
    context["task"] = inner
    inner.resolve_template_files()
    inner.render_template_fields(context, task.get_template_env())
    return inner, context


def call_hook(inner: Any, name: str, *arguments: Any) -> None:
    """Calls "pre_execute" or "post_execute", if the operator has one of its own."""
    if getattr(type(inner), name) is not getattr(BaseOperator, name):
        getattr(inner, name)(*arguments)
    elif hook := getattr(inner, f"_{name}_hook", None):
        hook(*arguments)
