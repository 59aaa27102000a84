"""Airflow operators, sensors and triggers for Tollkeeper."""

import importlib
from importlib import metadata
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from airflow_tollkeeper.dq import DqSqlCheck as DqSqlCheck
    from airflow_tollkeeper.dq import TollkeeperDqOperator as TollkeeperDqOperator
    from airflow_tollkeeper.dq import TollkeeperSignalEmitter as TollkeeperSignalEmitter
    from airflow_tollkeeper.hook import TollkeeperHook as TollkeeperHook
    from airflow_tollkeeper.operator import TollkeeperOperator as TollkeeperOperator
    from airflow_tollkeeper.sensor import TollkeeperSensor as TollkeeperSensor
    from airflow_tollkeeper.strategies import TollkeeperStrategy as TollkeeperStrategy
    from airflow_tollkeeper.strategies import strategy_registry as strategy_registry
    from airflow_tollkeeper.task_groups import (
        tollkeeper_sql_task_group as tollkeeper_sql_task_group,
    )
    from airflow_tollkeeper.task_groups import tollkeeper_task_group as tollkeeper_task_group
    from airflow_tollkeeper.triggers import TollkeeperSignalTrigger as TollkeeperSignalTrigger

# Loaded on first use, since Airflow imports this module while it is itself being imported.
_MODULES = {
    "DqSqlCheck": "dq",
    "TollkeeperDqOperator": "dq",
    "TollkeeperHook": "hook",
    "TollkeeperOperator": "operator",
    "TollkeeperSensor": "sensor",
    "TollkeeperSignalEmitter": "dq",
    "TollkeeperSignalTrigger": "triggers",
    "TollkeeperStrategy": "strategies",
    "strategy_registry": "strategies",
    "tollkeeper_sql_task_group": "task_groups",
    "tollkeeper_task_group": "task_groups",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def get_provider_info() -> dict[str, Any]:
    package = "airflow-tollkeeper-provider"
    return {
        "package-name": package,
        "name": "Tollkeeper",
        "description": "Write-Audit-Publish for any operator, and sensors that wait for it.",
        "versions": [metadata.version(package)],
        "connection-types": [
            {
                "connection-type": "tollkeeper",
                "hook-class-name": "airflow_tollkeeper.hook.TollkeeperHook",
            }
        ],
    }
