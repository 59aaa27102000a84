"""Runs each time that revenue is published, with no schedule of its own."""

from typing import Any

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, Asset, AssetWatcher
from airflow_tollkeeper import TollkeeperSignalTrigger

watcher = AssetWatcher(name="revenue_signal", trigger=TollkeeperSignalTrigger(table="revenue"))
revenue = Asset("revenue", watchers=[watcher])


def days_published(triggering_asset_events: Any) -> list[str]:
    events = triggering_asset_events[revenue]
    signals = [signal for event in events for signal in event.extra["payload"]["signals"]]
    return sorted({signal["execution_ctx"]["ds"] for signal in signals})


with DAG("announce", schedule=[revenue]):
    PythonOperator(task_id="days_published", python_callable=days_published)
