"""The names that moved between Airflow 2.9 and 3."""

import importlib
from typing import Any


def _find(name: str, *modules: str) -> Any:
    """Takes `name` from the first of the modules that has it."""
    for module in modules[:-1]:
        try:
            return getattr(importlib.import_module(module), name)
        except (ImportError, AttributeError):
            continue
    return getattr(importlib.import_module(modules[-1]), name)


BaseHook = _find("BaseHook", "airflow.sdk", "airflow.hooks.base")
BaseOperator = _find("BaseOperator", "airflow.sdk", "airflow.models.baseoperator")
BaseSensorOperator = _find("BaseSensorOperator", "airflow.sdk", "airflow.sensors.base")
TaskGroup = _find("TaskGroup", "airflow.sdk", "airflow.utils.task_group")
Variable = _find("Variable", "airflow.sdk", "airflow.models.variable")
XComArg = _find("XComArg", "airflow.sdk", "airflow.models.xcom_arg")
conf = _find("conf", "airflow.sdk", "airflow.configuration")

_EXCEPTIONS = ("airflow.sdk.exceptions", "airflow.exceptions")
AirflowFailException = _find("AirflowFailException", *_EXCEPTIONS)
AirflowNotFoundException = _find("AirflowNotFoundException", *_EXCEPTIONS)
AirflowRescheduleException = _find("AirflowRescheduleException", *_EXCEPTIONS)
AirflowSensorTimeout = _find("AirflowSensorTimeout", *_EXCEPTIONS)
AirflowSkipException = _find("AirflowSkipException", *_EXCEPTIONS)
TaskDeferred = _find("TaskDeferred", *_EXCEPTIONS)

_triggers = importlib.import_module("airflow.triggers.base")
BaseTrigger = _triggers.BaseTrigger
# Airflow 2 cannot schedule on a trigger, but it must be able to import one.
BaseEventTrigger = getattr(_triggers, "BaseEventTrigger", BaseTrigger)
TriggerEvent = _triggers.TriggerEvent
