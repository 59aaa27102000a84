"""Loads a day's orders. Nobody sees them unless they pass their checks."""

from datetime import UTC, datetime

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG
from airflow_tollkeeper import TollkeeperOperator
from tollkeeper import ExpressionCheck, PrimaryKeyCheck, RowCountCheck, col

EXTRACT = """cat > "$TOLLKEEPER_REF" <<END
id,day,amount
1,{{ ds }},120
2,{{ ds }},80
END"""

with DAG("orders", schedule="@daily", start_date=datetime(2026, 1, 1, tzinfo=UTC)):
    TollkeeperOperator(
        task_id="load",
        operator=BashOperator(task_id="extract", bash_command=EXTRACT),
        table="orders",
        execution_ctx={"ds": "{{ ds }}"},
        checks=[
            PrimaryKeyCheck("id"),
            RowCountCheck(min_rows=1),
            ExpressionCheck("positive", col("amount") > 0),
        ],
    )
