"""Waits for a day's orders without holding a worker, and publishes their sum."""

import csv
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG
from airflow_tollkeeper import TollkeeperOperator, TollkeeperSensor
from tollkeeper import RangeCheck

DAY = {"ds": "{{ ds }}"}


def add_up(sources: list[dict[str, Any]], tollkeeper_ref: str) -> None:
    with open(sources[0]["published_ref"], newline="") as orders:
        total = sum(int(order["amount"]) for order in csv.DictReader(orders))
    Path(tollkeeper_ref).write_text(f"revenue\n{total}\n")


with DAG("revenue", schedule="@daily", start_date=datetime(2026, 1, 1, tzinfo=UTC)):
    wait = TollkeeperSensor(
        task_id="wait_for_orders",
        table="orders",
        execution_ctx=DAY,
        deferrable=True,
        retries=2,
        fail_fast=True,
        grace=timedelta(minutes=10),
        timeout=timedelta(hours=6),
    )
    TollkeeperOperator(
        task_id="load",
        operator=PythonOperator(task_id="add_up", python_callable=add_up, op_args=[wait.output]),
        table="revenue",
        execution_ctx=DAY,
        checks=[RangeCheck("revenue", min=0)],
    )
