"""The DAGs of examples/airflow."""

import re
from pathlib import Path

import pytest
from tollkeeper import Signal


def test_the_example_dags_run_in_a_chain_and_miss_no_signal(airflow):
    if airflow.major < 3:
        pytest.skip("the example DAGs are for Airflow 3")
    for dag in ("announce", "revenue"):
        airflow.unpause(dag)
    # Airflow starts a watcher when it next parses the unpaused DAG.
    airflow.run("dags", "reserialize")
    assert airflow.reaches("wait_for_orders", "deferred", dag="revenue") == "deferred"
    cursor = "SELECT val FROM variable WHERE key LIKE 'tollkeeper_cursor_%'"
    airflow.until(lambda: airflow.sql(cursor))
    # Airflow fails a task that it queues again before its executor has reported the deferral.
    reported = re.compile(r"Received executor event .* task_id='wait_for_orders'")
    airflow.until(lambda: reported.search((airflow.home / "scheduler.log").read_text()))
    airflow.unpause("orders")
    assert airflow.reaches("load", dag="revenue") == "success"
    (signal,) = airflow.tk.signals.find("revenue")
    assert Path(signal.published_ref).read_text() == "revenue\n200\n"
    assert airflow.reaches("days_published", dag="announce") == "success"
    assert airflow.xcom("days_published", dag="announce") == [signal.execution_ctx["ds"]]

    airflow.kill("triggerer")
    airflow.tk.signals.write(Signal("revenue", {"ds": "while it was down"}))
    airflow.start("triggerer", "--skip-serve-logs")
    seen = "SELECT 1 FROM xcom WHERE dag_id = 'announce' AND value::text LIKE '%while it was down%'"
    airflow.until(lambda: airflow.sql(seen))
