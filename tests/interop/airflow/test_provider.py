"""What became of the tasks in dags/scenarios.py, under a real scheduler."""

import pytest
from tollkeeper import AuditFailedError, RowCountCheck, Signal

DAY = {"ds": "2026-01-15"}
MODES = ["poke", "reschedule", "deferrable"]


@pytest.fixture(scope="module", autouse=True)
def scenarios(airflow):
    airflow.unpause("scenarios")
    airflow.unpause("cleared")


def published(airflow, name):
    file = airflow.daemon.published / name
    return file.read_text() if file.exists() else None


def tries(airflow, task):
    return int(airflow.sql(f"SELECT try_number FROM task_instance WHERE task_id = '{task}'"))


def test_sensors_wait_until_there_is_news(airflow):
    for case in ("ready", "fast"):
        assert airflow.reaches(f"poke_{case}", "running") == "running"
        assert airflow.reaches(f"reschedule_{case}", "up_for_reschedule") == "up_for_reschedule"
        assert airflow.reaches(f"deferrable_{case}", "deferred") == "deferred"
    revision = airflow.tk.signals.write(Signal("late", DAY)).revision
    with pytest.raises(AuditFailedError):
        airflow.tk.table("doomed").upload(b"id\n1\n").audit([RowCountCheck(9, name="enough")])

    for mode in MODES:
        assert airflow.reaches(f"{mode}_ready") == "success"
        assert airflow.xcom(f"{mode}_ready")[0]["revision"] == revision
        failure = airflow.failure(f"{mode}_fast")
        assert "the upstream failed" in failure and "enough" in failure
        assert tries(airflow, f"{mode}_fast") == 1


@pytest.mark.parametrize("mode", MODES)
def test_sensors_time_out_alike(airflow, mode):
    failure = airflow.failure(f"{mode}_timeout")
    assert "AirflowSensorTimeout" in failure and "never: it was never started" in failure
    assert tries(airflow, f"{mode}_timeout") == 1
    assert airflow.reaches(f"{mode}_soft") == "skipped"


def test_airflow_knows_the_provider(airflow):
    assert "airflow_tollkeeper.hook.TollkeeperHook" in airflow.run(
        "providers", "hooks", "-o", "json"
    )


def test_templates_are_rendered_and_the_outcome_goes_to_xcom(airflow):
    assert airflow.reaches("bash") == "success"
    assert published(airflow, "bash/ds=2026-01-15/data.csv") == "id,day\n5,2026-01-15\n"
    assert ".tollkeeper-" in airflow.xcom("bash", "tollkeeper_ref")
    assert airflow.xcom("bash", "tollkeeper_published_ref").endswith("data.csv")
    report = airflow.xcom("bash", "tollkeeper_report")
    assert report["passed"] and report["results"][0]["check_name"] == "today"
    assert airflow.sql("SELECT count(*) FROM task_instance WHERE task_id LIKE '%inner'") == "0"


@pytest.mark.parametrize(
    ("task", "value"),
    [
        ("python", 42),
        ("taskflow", 3),
        ("unknown", 1),
        ("registered", 1),
        ("spark_submit", 1),
        ("spark_sql", 1),
        ("defers", 7),
    ],
)
def test_operators_are_redirected(airflow, task, value):
    assert airflow.reaches(task) == "success", airflow.notes(f"{task}.error")
    assert published(airflow, f"{task}.csv") == f"id\n{value}\n"
    assert task != "python" or airflow.xcom(task) == "returned"
    assert task != "registered" or airflow.notes("restored") == ["ran"]


def test_the_operator_can_be_mapped(airflow):
    assert airflow.reaches("mapped") == "success", airflow.notes("mapped.error")
    assert [published(airflow, f"mapped/part={p}/data.csv") for p in "ab"] == ["id\n9\n"] * 2


@pytest.mark.parametrize("task", ["unredirected", "untouched"])
def test_staging_nothing_fails_with_advice(airflow, task):
    assert "{{ tollkeeper_ref }}" in airflow.failure(task)
    assert tries(airflow, task) == 1
    assert not any(signal for signal in airflow.tk.signals.find() if task in signal.table_name)
    assert airflow.rows("untouched") == ["1", "2"]


@pytest.mark.parametrize(
    ("task", "state", "reason"),
    [
        ("failing", "failed", "audit_failed"),
        ("crashing", "failed", "writer_died"),
        ("killed", "failed", "writer_died"),
        ("never_resumes", "failed", "writer_died"),
        ("skipping", "skipped", "rolled_back"),
    ],
)
def test_a_task_that_does_not_succeed_rolls_back(airflow, task, state, reason):
    assert airflow.reaches(task) == state
    assert airflow.tk.signals.status(task).reason == reason
    assert published(airflow, f"{task}.csv") is None
    assert task != "failing" or not airflow.xcom(task, "tollkeeper_report")["passed"]


def test_a_soft_failure_publishes_as_degraded(airflow):
    assert airflow.reaches("degraded") == "success"
    assert airflow.tk.signals.status("degraded").reason == "degraded"


def test_a_retry_does_not_wait_for_its_dead_attempt(airflow):
    assert airflow.reaches("dead_attempt") == "success"
    assert len(airflow.notes("dead_attempt")) == 2


def test_a_retry_does_not_publish_twice(airflow):
    assert airflow.reaches("once") == "success"
    assert (tries(airflow, "once"), airflow.notes("once")) == (2, ["ran"])


def test_a_cleared_task_runs_again(airflow):
    assert airflow.reaches("again", dag="cleared") == "success"
    airflow.run("tasks", "clear", "--yes", "cleared")
    assert airflow.reaches("again", dag="cleared") == "success"
    assert published(airflow, "again.csv") == "id\n2\n"


@pytest.mark.parametrize("table", ["inserted", "direct"])
def test_sql_is_published(airflow, table):
    assert airflow.reaches(table) == "success", airflow.notes(f"{table}.error")
    assert airflow.rows(table) == ["1", "2"] and airflow.tk.signals.check(f"public.{table}")


def test_sql_cannot_reach_production_unaudited(airflow):
    assert "no_twos: 1 violations" in airflow.failure("rejected")
    assert "was not run" in airflow.failure("deleted")
    assert (airflow.rows("rejected"), airflow.rows("deleted")) == ([], ["1", "2"])


def test_a_task_group_waits_for_the_sources_of_its_rendered_sql(airflow):
    assert airflow.reaches("group.wait_for_sources", "deferred") == "deferred"
    airflow.tk.signals.write(Signal("source", DAY))
    assert airflow.reaches("group.publish") == "success", airflow.notes("group.publish.error")
    assert [each["table"] for each in airflow.xcom("group.wait_for_sources")] == ["source"]
    assert airflow.rows("grouped") == ["1", "2"]


def test_a_signal_needs_every_expected_check_of_its_own_table(airflow):
    assert airflow.reaches("good_signal") == "success"
    assert airflow.tk.signals.check("good").check_summary == "1 passed"
    assert "other: no result" in airflow.failure("incomplete_signal")
    assert "today: no result" in airflow.failure("foreign_signal")
    assert "no_twos: 1 violations" in airflow.failure("bad_dq")
    assert airflow.reaches("bad_signal") == "upstream_failed"
    assert not airflow.tk.signals.check("foreign") and not airflow.tk.signals.check("bad")
