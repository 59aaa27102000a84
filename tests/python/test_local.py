"""Private daemons, and backends that are written in Python."""

import os
import shutil
import signal
import socket
import uuid
from pathlib import Path

import pytest
from support.daemon import BIN, eventually
from tollkeeper import (
    AuditFailedError,
    Backend,
    ConflictError,
    NullCheck,
    Tollkeeper,
    api,
    current_version,
    errors,
    serve_backend,
)

PROGRAM = BIN / "tollkeeperd"


class Folder(Backend):
    def __init__(self, root):
        self.root, self.published = root, []
        (root / "staged").mkdir()

    def create_version(self, table):
        return str(self.root / "staged" / f"{uuid.uuid4().hex}.csv")

    def publish_version(self, table, version_ref):
        os.replace(version_ref, self.root / f"{table}.csv")
        self.published.append(dict(current_version().context))

    def rollback_version(self, table, version_ref):
        Path(version_ref).unlink(missing_ok=True)


class Sealing(Folder):
    def seal_version(self, table, version_ref):
        if not os.path.exists(version_ref):
            raise errors.NothingWrittenError("there is no file")
        return shutil.copy(version_ref, version_ref + ".sealed.csv")

    def was_published(self, table, version_ref):
        return not os.path.exists(version_ref)


def audited(tk, text="id\n1\n", context=None):
    session = tk.table("t", context).write(lambda ref: Path(ref).write_text(text))
    return session.audit([NullCheck("id")])


def listening(address):
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


def test_a_local_daemon_uses_the_given_folders_and_stops(tmp_path):
    staging, publish, home = tmp_path / 'st "a" ging', tmp_path / "püblish", tmp_path / "home"
    with Tollkeeper.local(staging, publish, layout="flat", home=home, program=PROGRAM) as tk:
        assert Path(audited(tk, context={"ds": "1"}).publish().ref).is_relative_to(staging)
    assert (publish / "t.csv").read_text() == "id\n1\n"
    assert not listening(tk.options.servers[0])
    with Tollkeeper.local(home=home, program=PROGRAM) as tk:
        assert tk.signals.check("t", {"ds": "1"})


def test_a_local_daemon_ends_with_a_killed_script(script, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    text = """
        import os, sys, tollkeeper
        tk = tollkeeper.Tollkeeper.local(program=sys.argv[1])
        print(tk.options.servers[0], flush=True)
        os.kill(os.getpid(), 9)
    """
    address = script(text, PROGRAM, code=-signal.SIGKILL)
    eventually(lambda: not listening(address))


def test_a_local_daemon_that_cannot_start_says_why(tmp_path):
    with pytest.raises(errors.NotFoundError, match="PATH"):
        Tollkeeper.local(program=tmp_path / "missing")
    with pytest.raises(errors.UnavailableError, match="no_such_key"):
        Tollkeeper.local(settings="no_such_key = 1", program=PROGRAM)


def test_three_methods_make_a_backend(tmp_path):
    backend = Folder(tmp_path)
    with Tollkeeper.local(tmp_path / "staged", backend=backend, program=PROGRAM) as tk:
        audited(tk, context={"ds": "1"}).publish()
        with pytest.raises(AuditFailedError, match="1 of 2"):
            audited(tk, "id,x\n2,2\n,3\n")
        eventually(lambda: not list((tmp_path / "staged").iterdir()))
    assert (tmp_path / "t.csv").read_text() == "id\n1\n" and backend.published == [{"ds": "1"}]


@pytest.fixture
def plug_in(start_daemon, tmp_path):
    servers = []

    def start(backend, token="secret"):
        servers.append(serve_backend(backend, "127.0.0.1:0", token="secret"))
        settings = f"""[backends.mine]
            kind = "plugin"
            address = "{servers[-1].address}"
            token_env = "PLUGIN_TOKEN"
            folders = ["{tmp_path}/staged"]"""
        daemon = start_daemon(settings, env={"PLUGIN_TOKEN": token})
        return Tollkeeper(daemon.address, backend="mine", retry_for=0), daemon

    yield start
    for server in servers:
        server.stop(0)


def test_a_backend_that_seals_publishes_what_was_audited(plug_in, tmp_path):
    tk, _ = plug_in(Sealing(tmp_path))
    with pytest.raises(errors.NothingWrittenError):
        tk.table("t").seal()
    Path((session := audited(tk)).ref).write_text("late")
    session.publish()
    assert (tmp_path / "t.csv").read_text() == "id\n1\n"
    (mine,) = [b for b in tk.call(api.ListBackendsRequest()).backends if b.name == "mine"]
    assert mine.isolation == api.Backend.ISOLATION_SEALED and mine.recovers


def test_a_publish_that_outlives_its_daemon_lands_once(plug_in, tmp_path):
    class Kills(Sealing):
        def publish_version(self, table, version_ref):
            daemon.process.kill()
            super().publish_version(table, version_ref)

    tk, daemon = plug_in(backend := Kills(tmp_path))
    with pytest.raises(errors.OutcomeUnknownError):
        audited(tk).publish()
    daemon.restart()
    assert tk.signals.wait("t", timeout_s=30) and backend.published == [{}]


def test_a_backends_exceptions_reach_the_writer_without_secrets(plug_in, tmp_path):
    class Fails(Folder):
        def create_version(self, table):
            if table == "broken":
                raise OSError("password=hunter2")
            return super().create_version(table)

        def publish_version(self, table, version_ref):
            raise ConflictError("production moved")

    tk, _ = plug_in(Fails(tmp_path))
    with pytest.raises(errors.BackendUnavailableError, match="OSError") as raised:
        tk.table("broken")
    assert "hunter2" not in str(raised.value)
    with pytest.raises(ConflictError, match="production moved"):
        audited(tk).publish()


def test_a_plugin_is_not_open_to_everyone(plug_in, tmp_path):
    tk, _ = plug_in(backend := Folder(tmp_path), token="wrong")
    with pytest.raises(errors.BackendUnavailableError, match="token"):
        tk.table("t")
    with pytest.raises(ValueError, match="could publish"):
        serve_backend(backend, "plugin.invalid:7500")
