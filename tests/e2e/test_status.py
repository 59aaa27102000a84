"""What the status page is sent, and the metrics behind the alerts."""

import json
import re
import signal
import urllib.parse

import pytest
from support.api import BAD, MONDAY, NOT_NULL, TUESDAY, Api
from support.daemon import eventually


def view(daemon, name="tables", token=None, **query):
    headers = token and {"Authorization": f"Bearer {token}"}
    status, body = daemon.http(f"/status/{name}?{urllib.parse.urlencode(query)}", headers)
    assert status == 200, body
    return json.loads(body)


def conditions(daemon, **query):
    return [(row["table"], row["condition"]) for row in view(daemon, **query)["rows"]]


def metric(daemon, name):
    found = re.findall(rf"^tollkeeper_{name}(?:{{(.*)}})? (\S+)$", daemon.http("/metrics")[1], re.M)
    return {labels: float(value) for labels, value in found}


def fresh_for(table, severity="SEVERITY_ERROR", **age):
    check = {"freshness": {"column": "at", "max_age": age}, "severity": severity}
    return {"table": table, "checks": [check]}


def test_the_grid_follows_every_change_and_agrees_with_a_fresh_reading(api):
    daemon = api.daemon
    assert conditions(daemon) == []
    for table in ("Ready", "rerun", "stale", "withdrawn", "retired"):
        api.publish(table)
    assert {condition for _, condition in conditions(daemon)} == {"READY"}

    api.audited("failed", BAD)
    api.audited("rerun", BAD)
    api.EmitSignal(table="degraded", degraded=True)
    api.OpenSession(table="writing")
    api.WithdrawSignal(table="withdrawn")
    api.AddDependencies(dependencies=[{"upstream": "ready", "downstream": "stale"}])
    api.publish("ready")
    api.ApplyContracts(contracts=[fresh_for("late", nanos=1)])
    daemon("table", "retire", "retired").expect(0)
    expected = [
        *[("failed", "FAILED"), ("late", "OVERDUE"), ("degraded", "DEGRADED")],
        *[("rerun", "RERUN_FAILED"), ("withdrawn", "MISSING"), ("stale", "STALE")],
        *[("writing", "WRITING"), ("Ready", "READY")],
    ]
    assert conditions(daemon) == expected
    assert conditions(daemon, find="R", condition="READY") == [("Ready", "READY")]
    daemon.restart()
    assert conditions(daemon) == expected


def test_a_table_shows_its_worst_partition_with_that_partitions_audit(api):
    api.audit(api.sealed(data=BAD, context=MONDAY), NOT_NULL)
    api.publish(context=TUESDAY)
    worst = view(api.daemon, "table", table="SALES")
    assert worst["audit"]["context"] == MONDAY
    assert worst["audit"]["report"]["results"][0]["samples"][0]["line"] == "3"
    assert [publish["rows"] for publish in worst["publishes"]] == ["2"]
    chosen = view(api.daemon, "table", table="sales", exact="", **{"ctx.ds": TUESDAY["ds"]})
    assert chosen["explanation"]["steps"][0]["signal"]["ready"]
    assert chosen["audit"]["report"]["passed"]


def test_a_caller_sees_only_the_tables_that_it_may_read(daemon, start_daemon, tmp_path):
    file = tmp_path / "access.toml"
    root, reader = (
        daemon("token", "create", name, "--file", file, *role).expect(0).out.strip()
        for name, *role in (("root", "--admin", "*"), ("reader", "--read", "sales"))
    )
    guarded = start_daemon(f'access.file = "{file}"')
    api = Api(guarded, root)
    api.audited("secret", BAD)
    api.AddDependencies(dependencies=[{"upstream": "secret", "downstream": "sales"}])
    waits = [api.wait("sales"), api.wait("secret")]
    eventually(lambda: len(view(guarded, token=root)["waits"]) == len(waits))

    overview = view(guarded, token=reader)
    assert overview["counts"] == {"EMPTY": 1}
    assert [wait["root_causes"][0]["table"] for wait in overview["waits"]] == ["(hidden)"]
    assert "secret" not in json.dumps([overview, view(guarded, "table", reader, table="sales")])
    bearer = {"Authorization": f"Bearer {reader}"}
    assert guarded.http("/status/table?table=secret", bearer)[0] == 403
    assert [guarded.http(path)[0] for path in ("/", "/status/tables")] == [401, 401]


def test_bad_requests_are_refused(daemon):
    assert "<title>Tollkeeper" in daemon.http("/")[1]
    assert daemon.http("/status/../settings.toml")[0] == 404
    for query in (
        *("tables?page=-1", "tables?condition=FINE", "table", "table?table=a/b"),
        *("table?table=%ff", "table?table=a&ctx.k=%ff", "table?table=a&ctx.=1"),
    ):
        assert daemon.http(f"/status/{query}")[0] == 400, query
    assert view(daemon, page=2**32 - 1)["rows"] == []


def test_a_table_is_overdue_from_its_last_publish_and_few_are_named(api):
    daemon = api.daemon
    api.publish("old")
    (published,) = view(daemon, "table", table="old")["publishes"]
    api.ApplyContracts(contracts=[fresh_for("old", seconds=86400)])
    deadline = view(daemon, "table", table="old")["row"]["deadline"]
    assert deadline > published["time"] and deadline[10:] == published["time"][10:]

    late = [fresh_for(f"late{number}", nanos=1) for number in range(25)]
    api.ApplyContracts(contracts=[*late, fresh_for("lenient", "SEVERITY_WARN", nanos=1)])
    eventually(lambda: metric(daemon, "tables_overdue") == {"": 25})
    assert len(metric(daemon, "table_overdue_seconds")) == 20
    for contract in late[1:]:
        api.RemoveContract(table=contract["table"])
    assert list(metric(daemon, "table_overdue_seconds")) == ['table="late0"']


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
def test_another_replica_reports_a_publish_that_is_stuck(start_daemon, store):
    watcher, stuck = (start_daemon('store.replica_timeout = "1h"', store) for _ in range(2))
    stuck.restart("publish.after_intent=stop")
    api = Api(stuck)
    session = api.audited()
    assert metric(watcher, "oldest_publish_seconds") == {"": 0}
    publish = api.later("Publish", session_id=session.id)
    eventually(lambda: metric(watcher, "oldest_publish_seconds")[""] > 0.2)
    stuck.process.send_signal(signal.SIGCONT)
    publish.result()
    assert metric(watcher, "oldest_publish_seconds") == {"": 0}
