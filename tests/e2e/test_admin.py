"""settings show, doctor, and moving and retiring a table."""

from support.api import GOOD, MONDAY, NEWER, NOT_NULL, Api, Event, refused
from support.postgres import free_port

ARCHIVE = '[backends.archive]\nkind = "files"\nstaging = "a/staging"\npublish = "a/out"\n'


def test_settings_show_gives_each_value_with_its_layer(start_daemon, tmp_path):
    system = tmp_path / "system.toml"
    system.write_text("limits.calls = 7\nlimits.streams = 7\nclient.retry_for = '3s'")
    daemon = start_daemon(
        "\nlimits.streams = 8\nlimits.waiters = 8",
        env={"TOLLKEEPER_SYSTEM_SETTINGS": str(system), "TOLLKEEPER_LIMITS_WAITERS": "9"},
    )
    settings = daemon("settings", "show", "--json").expect(0).json["settings"]
    shown = {s["key"]: (s["value"], s["origin"]) for s in settings}
    assert shown["limits.sessions"] == ("10000", "default")
    assert shown["limits.calls"] == ("7", f"{system}:1")
    assert shown["limits.streams"] == ("8", f"{daemon.home}/settings.toml:2")
    assert shown["limits.waiters"] == ("9", "TOLLKEEPER_LIMITS_WAITERS")
    assert shown["listen"] == ("127.0.0.1:0", "--listen")
    assert shown["client.retry_for"] == ("3s", f"{system}:3")
    assert shown["client.server"] == (daemon.address, "TOLLKEEPER_SERVER")

    daemon.kill()
    assert "--retry-for" in daemon("settings", "show", "--retry-for", "0").expect(5).out
    assert "client.server" in daemon("settings", "show", "--client").expect(0).out


def test_no_secret_is_shown_logged_or_told(start_daemon):
    closed = f"127.0.0.1:{free_port()}"
    daemon = start_daemon(
        f"""
        [connections.dw]
        url = "postgresql://me:hunter2@{closed}/dw?sslpassword=hunter2"
        [backends.warehouse]
        kind = "postgres"
        connection = "dw"
        [backends.lake]
        kind = "iceberg"
        catalog = "http://{closed}"
        locations = ["lake"]
        token_env = "LAKE_TOKEN"
        [webhooks.chat]
        url = "http://{closed}/services/hunter2"
        secret_env = "LAKE_TOKEN"
        """,
        env={"LAKE_TOKEN": "hunter2", "TOLLKEEPER_TOKEN": "hunter2"},
    )
    replies = [
        daemon("signal", "emit", "sales").expect(0),
        daemon("settings", "show").expect(0),
        daemon("doctor").expect(1),
        *(
            daemon("session", "open", "a.b", "--backend", name, "--retry-for", 0).expect(5)
            for name in ("warehouse", "lake")
        ),
    ]
    said = "".join(reply.out + reply.err for reply in replies)
    assert f"me:***@{closed}" in said
    assert "hunter2" not in said + daemon.log + daemon.http("/metrics")[1]


def test_doctor_says_what_to_fix(start_daemon, postgres, tmp_path):
    (tmp_path / "file").touch()
    daemon = start_daemon(ARCHIVE)
    Api(daemon).publish(backend="archive")
    assert "FAILED" not in daemon("doctor").expect(0).out

    (daemon.home / "settings.toml").write_text(
        f"""
        connections.up.url = "{postgres.new_database()}"
        connections.down.url = "postgresql://me@127.0.0.1:{free_port()}/dw"
        backends.blocked = {{kind = "files", staging = "s", publish = "{tmp_path}/file/out"}}
        """
    )
    daemon.restart()
    findings = {f["part"]: f for f in daemon("doctor", "--json").expect(1).json["findings"]}
    failed = {part for part, f in findings.items() if f["health"] == "HEALTH_FAILED"}
    assert failed == {"engine down", "backend blocked", "backend archive"}
    assert {"store", "engine up", "backend files"} <= set(findings)
    assert all(findings[part]["fix"] for part in failed)
    assert "fix: restore [backends.archive]" in daemon("doctor").out


def test_moving_a_table(start_daemon, store):
    daemon = start_daemon(ARCHIVE, store=store)
    api = Api(daemon)
    api.ApplyContracts(contracts=[{"table": "sales", "backend": "files", "checks": [NOT_NULL]}])
    api.publish(run_key="nightly")
    live = api.OpenSession(table="sales")
    assert live.id in daemon("table", "move", "sales", "archive").expect(3).err
    api.Rollback(session_id=live.id)
    daemon("table", "move", "sales", "nowhere").expect(2)
    daemon("table", "move", "unknown", "archive").expect(2)
    assert "already" in daemon("table", "move", "sales", "files").expect(0).out
    assert api.why_not() is None

    assert "withdrew 1 signal" in daemon("table", "move", "SALES", "archive").expect(0).out
    assert api.why_not() == "WITHDRAWN"
    assert api.events()[-1].kind == Event.KIND_TABLE_CHANGED
    contract = api.GetContract(table="sales")
    assert (contract.backend, contract.version, len(contract.checks)) == ("archive", 2, 1)
    with refused("WRONG_BACKEND"):
        api.OpenSession(table="sales", backend="files")
    api.publish(data=NEWER, run_key="nightly")
    assert (daemon.home / "a/out/sales.csv").read_bytes() == NEWER
    assert (daemon.published / "sales.csv").read_bytes() == GOOD

    daemon("table", "move", "sales", "files", "--keep-signals").expect(0)
    assert api.why_not() is None


def test_retiring_a_table(start_daemon, store):
    daemon = start_daemon(ARCHIVE, store=store)
    api = Api(daemon)
    api.ApplyContracts(contracts=[{"table": "sales", "checks": [NOT_NULL]}])
    api.publish()
    api.publish(context=MONDAY)
    api.publish("sales2")
    chain = [("raw", "sales"), ("sales", "report")]
    api.AddDependencies(dependencies=[{"upstream": a, "downstream": b} for a, b in chain])
    assert "depend on sales" in daemon("table", "retire", "sales").expect(3).err
    api.RemoveDependency(upstream="sales", downstream="report")

    for _ in range(2):
        assert api.RetireTable(table="sales", request_id="once").withdrawn == 2
    assert [signal.table for signal in api.ListSignals().signals] == ["sales2"]
    assert not api.ListDependencies().dependencies and not api.ListContracts().contracts
    kinds = [event.kind for event in api.events()[-3:]]
    assert kinds == [Event.KIND_WITHDRAWN, Event.KIND_WITHDRAWN, Event.KIND_TABLE_CHANGED]
    assert (daemon.published / "sales.csv").read_bytes() == GOOD

    assert api.publish(backend="archive").backend == "archive"
    assert api.ApplyContracts(contracts=[{"table": "sales"}]).contracts[0].version == 2
    daemon("table", "retire", "sales2").expect(0)
    daemon("table", "retire", "sales2").expect(2)
