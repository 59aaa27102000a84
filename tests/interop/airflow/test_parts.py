"""The parts of the provider that need no scheduler."""

import asyncio
import importlib
import json
import runpy
import time
from importlib import metadata
from types import SimpleNamespace

import airflow_tollkeeper
import pytest
import tollkeeper
from airflow import DAG
from airflow_tollkeeper import (
    TollkeeperHook,
    TollkeeperSensor,
    TollkeeperSignalTrigger,
    tollkeeper_sql_task_group,
    triggers,
)
from airflow_tollkeeper._compat import AirflowFailException, AirflowNotFoundException, BaseHook
from airflow_tollkeeper.dq import DqSqlCheck
from airflow_tollkeeper.strategies import SqlStrategy, retarget
from support import manual
from support.daemon import ROOT
from tollkeeper import RowCountCheck, Signal

AIRFLOW_2 = metadata.version("apache-airflow").startswith("2.")
BASH = "airflow.operators.bash" if AIRFLOW_2 else "airflow.providers.standard.operators.bash"


@pytest.fixture
def connect(monkeypatch, tmp_path):
    monkeypatch.setenv("TOLLKEEPER_HOME", str(tmp_path))

    def define(**fields):
        connection = json.dumps({"conn_type": "tollkeeper", **fields})
        monkeypatch.setenv("AIRFLOW_CONN_TOLLKEEPER_DEFAULT", connection)
        return TollkeeperHook()

    return define


def test_a_connection_becomes_options(connect, daemon):
    hook = connect(host="a, b:1,::1", port=9, password="secret", extra={"tls": True})
    options = hook.get_conn().options
    assert (options.servers, options.token) == (("a:9", "b:1", "[::1]:9"), "secret") and options.tls
    hook = connect(host=daemon.address, extra={"retry_for": "0s"})
    assert hook.test_connection()[0]
    daemon.kill()
    assert not hook.test_connection()[0]


def test_only_the_default_connection_may_be_missing(connect, monkeypatch):
    def missing(_, name):
        raise AirflowNotFoundException(name)

    monkeypatch.setattr(BaseHook, "get_connection", missing)
    monkeypatch.setenv("TOLLKEEPER_SERVER", "127.0.0.1:1")
    assert TollkeeperHook().get_conn().options.servers == ("127.0.0.1:1",)
    with pytest.raises(AirflowNotFoundException):
        TollkeeperHook("typo").get_conn()


def test_parsing_a_dag_makes_no_client(monkeypatch):
    monkeypatch.setattr("tollkeeper.core.Connection", None)
    monkeypatch.setattr(BaseHook, "get_connection", None)
    runpy.run_path(str(ROOT / "tests/interop/airflow/dags/scenarios.py"))


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("insert into Db.T select * from db.t", "insert into REF select * from db.t"),
        ('INSERT INTO "db"."t"(a) VALUES (1)', "INSERT INTO REF(a) VALUES (1)"),
        ("COPY db.t (a, b) FROM '/in.csv'", "COPY REF (a, b) FROM '/in.csv'"),
        ("COPY db.t TO '/out.csv'", None),
        ("INSERT INTO db.t2 TABLE db.t", None),
        ("SELECT 'INSERT INTO db.t', $x$ INSERT INTO db.t $x$ -- INSERT INTO db.t", None),
        (r"SELECT E'\' INSERT INTO db.t' /* INSERT INTO db.t */", None),
    ],
)
def test_only_the_target_of_a_write_is_replaced(sql, expected):
    assert retarget(sql, "db.t", "REF") == (expected or sql)


def test_a_table_name_cannot_carry_sql():
    with pytest.raises(ValueError, match="not a name"):
        DqSqlCheck("x", "SELECT * FROM {table}").run("t WHERE false", conn=object())


def test_a_sensor_waits_through_an_outage_but_not_on_doubtful_sql(connect, daemon):
    def ask(**arguments):
        return TollkeeperSensor(task_id="s", **arguments)._question().ask(time.time() + 0.1)

    signals = connect(host=daemon.address, extra={"retry_for": "0s"}).get_conn().signals
    signals.write(Signal("dim"))
    signals.write(Signal("facts", {"ds": "1"}))
    join = {"sql": "SELECT * FROM facts, dim", "execution_ctx": {"ds": "1"}}
    assert ask(**join)["result"] == "waiting"
    assert ask(**join, table_ctx={"DIM": {}})["result"] == "ready"
    assert ask(**join, ignore="dim")["result"] == "ready"
    assert ask(sql="CALL refresh_all()")["result"] == "failed"
    daemon.kill()
    assert ask(**join)["result"] == "waiting"


def test_a_cursor_from_another_store_catches_up_from_the_signals(connect, daemon, monkeypatch):
    class Variable:
        get = staticmethod(lambda *_: json.dumps([5, "another store", time.time()]))

    async def first_two():
        events = TollkeeperSignalTrigger("t", {"region": "EU"}).run()
        first = await anext(events)
        signals.write(Signal("t", {"region": "EU", "ds": "2"}))
        return [
            s["execution_ctx"]["ds"]
            for e in (first, await anext(events))
            for s in e.payload["signals"]
        ]

    monkeypatch.setattr(triggers, "Variable", Variable)
    signals = connect(host=daemon.address).get_conn().signals
    signals.write(Signal("t", {"region": "EU", "ds": "0"}, "degraded"))
    signals.write(Signal("t", {"region": "EU", "ds": "1"}))
    signals.write(Signal("t", {"region": "US", "ds": "1"}))
    assert asyncio.run(asyncio.wait_for(first_two(), 60)) == ["1", "2"]


def test_a_restarted_trigger_reports_what_it_missed(connect, daemon, monkeypatch):
    saved = {}

    class Variable:
        get, set = saved.get, saved.__setitem__

    async def main():
        stopped = asyncio.ensure_future(anext(TollkeeperSignalTrigger("t").run()))
        while not saved:
            await asyncio.sleep(0.05)
        stopped.cancel()
        await asyncio.wait([stopped])
        days = [signals.write(Signal("t", {"ds": day})).execution_ctx for day in "123"]
        seen = []
        async for event in TollkeeperSignalTrigger("t").run():
            seen += [signal["execution_ctx"] for signal in event.payload["signals"]]
            if len(seen) >= len(days):
                return seen == days

    monkeypatch.setattr(triggers, "Variable", Variable)
    monkeypatch.setattr(triggers, "_SPACING", 0)
    signals = connect(host=daemon.address).get_conn().signals
    assert asyncio.run(asyncio.wait_for(main(), 60))


def test_a_trigger_rule_lets_a_group_start_but_not_publish_without_its_wait():
    arguments = {"group_id": "g", "sql": "SELECT 1", "conn_id": "dw", "table": "t"}
    for rule in ({"trigger_rule": "all_done"}, {}):
        with DAG(
            "d", schedule=None, default_args={} if rule else {"trigger_rule": "all_done"}
        ) as dag:
            tollkeeper_sql_task_group(**arguments, **rule, checks=[RowCountCheck(min_rows=1)])
        rules = {task.task_id: task.trigger_rule for task in dag.tasks}
        assert rules == {"g.wait_for_sources": "all_done", "g.publish": "all_success"}


def test_sql_that_may_write_unseen_tables_is_not_run(connect, start_daemon, postgres):
    url = postgres.new_database()
    postgres.sql(url, "CREATE TABLE t (id int)")
    backend = f'connections.dw.url = "{url}"\n[backends.pg]\nkind = "postgres"\nconnection = "dw"'
    client = connect(host=start_daemon(backend).address).get_conn()
    with client.table("public.t", backend="pg") as session:
        plain = SimpleNamespace(sql="INSERT INTO public.t VALUES (1)")
        hiding = SimpleNamespace(sql=[plain.sql, "CALL refresh_all()"])
        SqlStrategy().redirect(plain, session)
        assert session.ref in plain.sql
        with pytest.raises(AirflowFailException, match="may write unseen tables"):
            SqlStrategy().redirect(hiding, session)


def test_a_sensor_completes_the_names_in_its_sql(connect, daemon):
    def result(**defaults):
        sensor = TollkeeperSensor(task_id="s", sql="SELECT * FROM orders", **defaults)
        return sensor._question().ask(time.time() + 0.1)["result"]

    signals = connect(host=daemon.address).get_conn().signals
    signals.write(Signal("shop.orders"))
    assert (result(), result(default_schema="shop")) == ("waiting", "ready")
    both = {"default_catalog": "lake", "default_schema": "shop"}
    assert result(**both) == "waiting"
    signals.write(Signal("lake.shop.orders"))
    assert result(**both) == "ready"


@pytest.mark.parametrize("block", manual.blocks("python", page="airflow"), ids=str)
def test_the_manuals_examples_make_tasks(block):
    names = {**vars(tollkeeper), "DAG": DAG, "ExportOperator": type("ExportOperator", (), {})}
    names |= {name: getattr(airflow_tollkeeper, name) for name in airflow_tollkeeper._MODULES}
    if "Asset" in block.text:
        sdk = pytest.importorskip("airflow.sdk", reason="assets need Airflow 3")
        names |= {"Asset": sdk.Asset, "AssetWatcher": sdk.AssetWatcher}
    names["BashOperator"] = importlib.import_module(BASH).BashOperator
    with DAG("d", schedule=None) as dag:
        names["load"] = names["BashOperator"](task_id="first", bash_command="true")
        exec(block.text, names)
    assert len(dag.tasks) > 1 or "watcher" in names or "ToRef" in names
