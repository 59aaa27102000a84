"""Custom backends: the example plugin, and copies of it that are lesser, slow, down or wrong."""

import contextlib
import os
import runpy
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from support.api import Api, Session, refused
from support.daemon import BUILD, ROOT, eventually
from tollkeeper.v1 import plugin_service_pb2 as api
from tollkeeper.v1 import plugin_service_pb2_grpc as service

EXAMPLE = ROOT / "examples/plugin/catalog_plugin.py"
Catalog = runpy.run_path(EXAMPLE)["Catalog"]
KEY = ["--unique", "id"]


def settings(address, folder, more=""):
    return f"""
        default_backend = "custom"
        [backends.custom]
        kind = "plugin"
        address = "{address}"
        folders = ["{folder}/data"]
        {more}
    """


class Plugin:
    """The example, served in this process with some of its methods replaced."""

    def __init__(self, folder, credentials=None, **methods):
        self.catalog = Catalog(folder)
        vars(self.catalog).update(methods)
        self.credentials = credentials
        self.address = "127.0.0.1:0"
        self.start()

    def start(self):
        self.server = grpc.server(ThreadPoolExecutor(16))
        service.add_BackendPluginServicer_to_server(self.catalog, self.server)
        if self.credentials:
            port = self.server.add_secure_port(self.address, self.credentials)
        else:
            port = self.server.add_insecure_port(self.address)
        self.address = f"127.0.0.1:{port}"
        self.server.start()

    def stop(self):
        self.server.stop(0).wait()

    def ids(self, table="sales"):
        return [
            id for file in self.catalog.files(table) for id in Path(file).read_text().split()[1:]
        ]


@pytest.fixture
def start(start_daemon, tmp_path):
    """Starts a plugin, and a daemon whose default backend it is."""
    with contextlib.ExitStack() as stack:

        def both(more="", **options):
            plugin = Plugin(tmp_path / "lake", **options)
            stack.callback(plugin.stop)
            return plugin, start_daemon(settings(plugin.address, tmp_path / "lake", more))

        yield both


def load(daemon, ids, *flags):
    write = ["sh", "-c", 'printf "%s\\n" id "$@" > "$TOLLKEEPER_REF"', "sh", *ids]
    return daemon("run", "sales", *flags, "--", *write)


def audited(daemon, *flags):
    session = daemon("session", "open", "sales", "--json", *flags).expect(0).json
    Path(session["ref"]).write_text("id\n1\n")
    daemon("session", "complete", session["id"]).expect(0)
    daemon("session", "audit", session["id"], "--reported", "mine=passed").expect(0)
    return session["id"]


def ended(daemon, id):
    session = daemon("session", "show", id, "--json").json
    return session if session["state"] in ("STATE_PUBLISHED", "STATE_ROLLED_BACK") else None


def described(daemon):
    backends = daemon("backend", "list", "--json").expect(0).json["backends"]
    return next((b["isolation"], b["recovers"]) for b in backends if b["name"] == "custom")


def rules(reply, passed, skipped=False):
    chosen = [r for r in reply.json["rules"] if (r["passed"], r["skipped"]) == (passed, skipped)]
    return {rule["name"]: rule["details"] for rule in chosen}


def unimplemented(request, call):
    call.abort(grpc.StatusCode.UNIMPLEMENTED, "not offered")


def test_the_example_keeps_the_contract(start_daemon, tmp_path):
    command = [sys.executable, EXAMPLE, tmp_path / "lake", "127.0.0.1:0"]
    env = {**os.environ, "PYTHONPATH": str(BUILD / "python")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as plugin:
        try:
            port = plugin.stdout.readline().split()[-1]
            daemon = start_daemon(settings(f"127.0.0.1:{port}", tmp_path / "lake"))
            assert described(daemon) == ("ISOLATION_SEALED", True)
            reply = daemon("backend", "test", "custom", "--json").expect(0)
        finally:
            plugin.kill()
    assert all("group" in name or "upload" in name for name in rules(reply, False, skipped=True))
    assert [path.name for path in (tmp_path / "lake").rglob("*.*")] == ["catalog.db"]


def test_audits_gate_what_a_plugin_publishes(start):
    plugin, daemon = start('mode = "append"')
    load(daemon, [1, 2], *KEY).expect(0)
    daemon("signal", "get", "sales").expect(0)
    load(daemon, [2], *KEY).expect(1)
    load(daemon, [], "--min-rows", 1).expect(1)
    load(daemon, [3], *KEY).expect(0)
    assert plugin.ids() == ["1", "2", "3"]
    assert len(list((plugin.catalog.folder / "data").iterdir())) == 2
    refusal = load(daemon, [4], *KEY, "--format", "jsonl").expect(2)
    assert "replaces or appends CSV files" in refusal.err


@pytest.mark.parametrize("step, lands", [("before_publish", False), ("after_publish", True)])
def test_an_append_lands_at_most_once_when_the_daemon_is_killed(start, step, lands):
    plugin, daemon = start('mode = "append"')
    id = audited(daemon)
    daemon.restart(f"plugin.{step}=kill")
    daemon.spawn("session", "publish", id)
    assert daemon.process.wait(30) == -signal.SIGKILL
    daemon.restart()
    eventually(lambda: ended(daemon, id))
    daemon("session", "publish", id).expect(0 if lands else 3)
    daemon("signal", "get", "sales").expect(0 if lands else 1)
    assert plugin.ids() == (["1"] if lands else [])


@pytest.mark.parametrize("mode, latest", [("append", "123"), ("replace", "3")])
def test_a_plugin_reverts_and_the_whole_table_is_audited(start, mode, latest):
    plugin, daemon = start(f'mode = "{mode}"')
    gate = Api(daemon)
    load(daemon, [1], *KEY).expect(0)
    load(daemon, [2], *KEY).expect(0)
    earlier = plugin.ids()
    load(daemon, [3], *KEY).expect(0)
    third = gate.ListVersions(table="sales").versions[0].version

    gate.ApplyContracts(
        contracts=[{"table": "sales", "checks": [{"condition": {"sql": "id > 0"}}]}]
    )
    session = gate.Revert(table="sales")
    assert (session.state, session.report.row_count) == (Session.STATE_PUBLISHED, len(earlier))
    assert plugin.ids() == earlier
    gate.Revert(table="sales", version=third)
    assert plugin.ids() == list(latest)

    Path(plugin.catalog.files("sales", session.id)[-1]).unlink()
    with refused("NOT_FOUND", "is gone"):
        gate.Revert(table="sales", version=session.id)
    daemon("signal", "get", "sales").expect(0)


def test_a_plugin_that_offers_no_restore_is_not_asked_for_one(start):
    plugin, daemon = start(Describe=lambda *_: api.PluginOffers(seal=True, locate=True))
    load(daemon, [1], *KEY).expect(0)
    load(daemon, [2], *KEY).expect(0)
    with refused("UNSUPPORTED"):
        Api(daemon).Revert(table="sales")
    assert plugin.ids() == ["2"]


def test_three_calls_are_enough_for_weaker_guarantees(start):
    optional = ["Describe", "Seal", "Locate", "Recover", "ListStaged", "Sample"]
    published = []

    def publish(version, call):
        published.append(Path(version.sealed_ref).read_text())
        return version

    _, daemon = start(Publish=publish, **dict.fromkeys(optional, unimplemented))
    assert described(daemon) == ("ISOLATION_STAGED", False)
    assert "does not locate" in load(daemon, [1], *KEY).expect(1).out
    load(daemon, [2], "--reported", "mine=passed").expect(0)
    assert published == ["id\n2\n"]
    daemon("backend", "sweep", "custom").expect(0)

    id = audited(daemon)
    daemon.restart("plugin.after_publish=error")
    assert daemon("session", "publish", id).code != 0
    session = eventually(lambda: ended(daemon, id))
    assert session["state"] == "STATE_ROLLED_BACK"
    assert "cannot tell whether the publish landed" in " ".join(session["warnings"])
    assert len(published) == 2


def test_the_contract_catches_a_plugin_that_only_claims_to_seal_and_recover(start):
    def seal(request, call):
        link = Path(request.version.ref).parents[2] / "data" / f"{request.version.session_id}-0.csv"
        with contextlib.suppress(FileExistsError):
            link.hardlink_to(request.version.ref)
        request.version.sealed_ref = str(link)
        return request.version

    plugin, daemon = start(Seal=seal)

    def look_without_fencing(session):
        with plugin.catalog.transaction() as catalog:
            row = catalog.execute(
                "SELECT ref FROM versions WHERE session = ?", [session]
            ).fetchone()
            return row[0] if row else ""

    plugin.catalog.fence = look_without_fencing
    broken = rules(daemon("backend", "test", "custom", "--json").expect(1), False)
    assert "[66, 67], not [1]" in broken["writes after the seal are ignored"]
    assert "fenced attempt was published" in broken["recovery fences what has not landed"]


def test_a_plugin_cannot_send_an_audit_outside_its_folders(start, tmp_path):
    (tmp_path / "payroll.csv").write_text("id\nconfidential\nconfidential\n")
    location = api.PluginLocation(written={"files": [str(tmp_path / "payroll.csv")]})
    plugin, daemon = start(Locate=lambda request, call: location)
    reply = load(daemon, [1], *KEY).expect(2)
    assert "`folders`" in reply.err
    assert "confidential" not in reply.out + reply.err
    assert plugin.ids() == []


def test_a_slow_plugin_holds_up_only_its_own_sessions(start, tmp_path):
    waiting, release = [], threading.Event()

    def create(version, call):
        waiting.append(version)
        release.wait(60)
        return version

    _, daemon = start("max_calls = 2\ntimeout = '1m'", Create=create)
    try:
        for count in (1, 2):
            daemon.spawn("session", "open", f"slow{count}")
            eventually(lambda count=count: len(waiting) == count)
        assert "has 2 calls to answer" in daemon("backend", "test", "custom").expect(1).out
        assert described(daemon) == ("ISOLATION_SEALED", True)
        daemon("publish", "other", "-", *KEY, "--backend", "files", stdin="id\n1\n").expect(0)
    finally:
        release.set()


def test_a_publish_that_outlasts_its_deadline_never_lands(start):
    release, answered = threading.Event(), threading.Event()

    def publish(version, call):
        release.wait(60)
        try:
            return Catalog.Publish(plugin.catalog, version, call)
        finally:
            answered.set()

    plugin, daemon = start("timeout = '2s'", Publish=publish)
    id = audited(daemon)
    try:
        assert daemon("session", "publish", id).code != 0
    finally:
        release.set()
    assert answered.wait(30)
    assert ended(daemon, id)["state"] == "STATE_ROLLED_BACK"
    assert plugin.ids() == []


def test_a_session_outlives_its_plugins_restart(start):
    plugin, daemon = start()
    id = audited(daemon)
    plugin.stop()
    daemon.restart()
    assert 'plugin "custom"' in daemon("backend", "test", "custom").expect(1).out
    daemon("publish", "other", "-", *KEY, "--backend", "files", stdin="id\n1\n").expect(0)
    plugin.start()
    eventually(lambda: daemon("session", "publish", id).code == 0)
    assert plugin.ids() == ["1"]


def test_a_plugin_is_reached_over_tls_with_a_token(start, tmp_path):
    key, certificate, token = (tmp_path / name for name in ("key", "certificate", "token"))
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
            "-subj",
            "/CN=plugin",
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-keyout",
            "key",
            "-out",
            "certificate",
        ],
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    token.write_text("hunter2\n")
    headers = []

    def create(version, call):
        headers.append(dict(call.invocation_metadata())["authorization"])
        call.abort(grpc.StatusCode.INVALID_ARGUMENT, f"not for {headers[-1]}")

    _, daemon = start(
        f"ca_file = '{certificate}'\ntoken_file = '{token}'",
        credentials=grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())]),
        Create=create,
    )
    assert "not for Bearer (token)" in daemon("session", "open", "sales").expect(2).err
    assert headers == ["Bearer hunter2"]
    assert "hunter2" not in daemon.log
