"""Starting the daemon, and what it tells operators."""

import sqlite3
import subprocess

import pytest
from support.api import BAD, Api
from support.daemon import BIN
from support.postgres import free_port


def refusal(daemon, *flags):
    """What a daemon that must not start says."""
    command = [BIN / "tollkeeperd", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", *flags]
    run = subprocess.run(command, env=daemon.env, capture_output=True, text=True, timeout=60)
    assert run.returncode in (1, 2) and not run.stdout
    return run.stderr


def test_a_second_daemon_is_refused_clearly(daemon, tmp_path):
    assert "another tollkeeperd is already using" in refusal(daemon)
    for flag, address in [("--listen", daemon.address), ("--http", daemon.http_address)]:
        assert "already in use" in refusal(daemon, "--home", tmp_path / "other", flag, address)
    assert Api(daemon).publish().revision


def test_a_bad_start_names_its_cause(daemon):
    daemon.kill()
    assert "--insecure" in refusal(daemon, "--listen", "0.0.0.0:0")
    assert "no flag" in refusal(daemon, "--lisen", "x")
    assert "scheme" in refusal(daemon, "--store", "mysql://db/x")
    for url in (
        f"postgresql://me:hunter2@127.0.0.1:{free_port()}/x",
        "postgresql://me:hunter2%z@[",
    ):
        said = refusal(daemon, "--store", url)
        assert "PostgreSQL" in said and "hunter2" not in said
    (daemon.home / "settings.toml").write_text("[audit]\n\nconcurency = 4\n")
    assert "settings.toml:3: audit.concurency is not a known setting" in refusal(daemon)


def test_a_store_from_a_newer_daemon_is_refused(start_daemon, store, postgres):
    daemon = start_daemon(store=store)
    daemon.kill()
    newer = "INSERT INTO tollkeeper_schema VALUES (999)"
    if store:
        postgres.sql(store, newer)
    else:
        with sqlite3.connect(daemon.home / "tollkeeper.db") as database:
            database.execute(newer)
    with pytest.raises(AssertionError, match="newer than this daemon"):
        daemon.start()


def test_health_and_reflection(daemon):
    channel = Api(daemon).channel
    serving = b"\x08\x01"
    assert channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=30) == serving
    describe = channel.stream_stream("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo")
    for symbol, word in [
        (b"grpc.health.v1.Health", b"SERVING"),
        (b"tollkeeper.v1.Signals", b"Watch"),
    ]:
        file_containing_symbol = b"\x22" + bytes([len(symbol)]) + symbol
        assert word in next(describe(iter([file_containing_symbol]), timeout=30))


def test_metrics_and_logs_follow_the_work(daemon):
    api = Api(daemon)
    loser = api.audited("private")
    api.publish("private")
    api.audited("private", BAD)
    api.later("Publish", session_id=loser.id).exception()
    api.OpenSession(table="private")
    metrics = daemon.http("/metrics")[1]
    for line in [
        'tollkeeper_rpcs_total{code="ABORTED",method="Publish"} 1',
        'tollkeeper_rpc_duration_seconds_count{method="Audit"} 3',
        'tollkeeper_sessions{state="open"} 1',
        'tollkeeper_audits_total{outcome="failed"} 1',
        "tollkeeper_audit_duration_seconds_count 3",
        'tollkeeper_publishes_total{backend="files"} 1',
        "tollkeeper_conflicts_total 1",
    ]:
        assert line in metrics.splitlines()
    assert 'tollkeeper_store_duration_seconds_count{operation="commit"}' in metrics
    assert "private" not in metrics
    assert f'level=info msg="rolled back" table="private" session="{loser.id}"' in daemon.log
