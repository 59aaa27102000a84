"""Settings, retries, TLS and forks."""

import hashlib
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from tollkeeper import Options, Signal, Tollkeeper, api, errors

Code = grpc.StatusCode


class Scripted(grpc.GenericRpcHandler):
    """Records each call, fails the first ones as `failures` says, and answers with nothing."""

    def __init__(self):
        self.failures, self.calls, self.tokens = [], [], []

    def service(self, details):
        return grpc.stream_unary_rpc_method_handler(self.handle)

    def handle(self, requests, context):
        self.calls.append(list(requests))
        self.tokens.append(dict(context.invocation_metadata()).get("authorization"))
        if not self.failures:
            return b""
        code, reason = self.failures.pop(0)
        info = api.RpcErrorInfo(reason=reason, domain="tollkeeper").SerializeToString()
        detail = {"type_url": "type.googleapis.com/google.rpc.ErrorInfo", "value": info}
        status = api.RpcStatus(details=[detail]).SerializeToString()
        context.set_trailing_metadata([("grpc-status-details-bin", status)])
        context.abort(code, "scripted")


@pytest.fixture
def serve():
    servers = []

    def start():
        scripted = Scripted()
        servers.append(server := grpc.server(ThreadPoolExecutor(4), [scripted]))
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        scripted.address = f"127.0.0.1:{port}"
        return scripted

    yield start
    for server in servers:
        server.stop(0).wait()


def test_a_retry_repeats_the_very_same_request(serve):
    server = serve()
    server.failures = [(Code.UNAVAILABLE, "BUSY"), (Code.RESOURCE_EXHAUSTED, "OVERLOADED")]
    signals = Tollkeeper(server.address).signals
    signals.write(Signal("t"))
    signals.write(Signal("t"))
    ids = [api.EmitSignalRequest.FromString(call[0]).request_id for call in server.calls]
    assert ids[0] == ids[1] == ids[2] != ids[3]


def test_a_broken_upload_starts_over(serve):
    server = serve()
    with Tollkeeper(server.address).table("t", lease="1h") as session:
        session.release()
        server.failures = [(Code.UNAVAILABLE, "SHUTTING_DOWN")]
        session.upload(b"x" * 1_500_000)
    streams = [call for call in server.calls if len(call) > 1]
    assert [len(stream) for stream in streams] == [4, 4] and streams[0] == streams[1]


@pytest.mark.parametrize(
    ("failure", "kind"),
    [
        ((Code.RESOURCE_EXHAUSTED, "NO_SPACE"), errors.NoSpaceError),
        ((Code.DEADLINE_EXCEEDED, "TIMED_OUT"), errors.TimedOutError),
        ((Code.ABORTED, "FROM_A_NEWER_DAEMON"), errors.ConflictError),
    ],
)
def test_other_errors_are_not_retried(serve, failure, kind):
    server = serve()
    server.failures = [failure]
    with pytest.raises(kind):
        Tollkeeper(server.address).signals.status("t")


def test_later_calls_start_at_the_replica_that_answered(serve):
    first, second = serve(), serve()
    first.failures = [(Code.UNAVAILABLE, "STORE_UNAVAILABLE")]
    signals = Tollkeeper(f"{first.address}, {second.address}").signals
    signals.status("t")
    signals.status("t")
    assert (len(first.calls), len(second.calls)) == (1, 2)


def test_the_token_file_is_read_for_each_call(serve, tmp_path):
    server = serve()
    signals = Tollkeeper(server.address, token_file=(file := tmp_path / "token")).signals
    for token in ("one\n", "two"):
        file.write_text(token)
        signals.status("t")
    assert server.tokens == ["Bearer one", "Bearer two"]


def test_mutual_tls_and_tokens_on_the_real_daemon(start_daemon, tmp_path):
    def identity(name):
        key, cert = tmp_path / f"{name}.key", tmp_path / f"{name}.pem"
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj"
        names = [f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run([*command.split(), *names, "-keyout", key, "-out", cert], check=True)
        return key, cert

    (key, cert), (own_key, own_cert) = identity("server"), identity("client")
    digest = hashlib.sha256(b"secret").hexdigest()
    (access := tmp_path / "access.toml").write_text(
        f'[callers.reader]\nread = ["*"]\n[tokens.{digest}]\ncaller = "reader"'
    )
    server = start_daemon(f"""
        tls = {{ cert_file = "{cert}", key_file = "{key}", client_ca_file = "{own_cert}" }}
        access.file = "{access}"
    """)
    own = {"cert_file": own_cert, "key_file": own_key}
    for wrong in ({}, {"ca_file": cert}, {"ca_file": own_cert, **own}):
        with pytest.raises(errors.UnavailableError):
            Tollkeeper(server.address, retry_for=0, **wrong).signals.status("t")
    with pytest.raises(errors.UnauthenticatedError):
        Tollkeeper(server.address, ca_file=cert, token="wrong", **own).signals.status("t")
    signals = Tollkeeper(server.address, ca_file=cert, token="secret", **own).signals
    assert signals.status("t").reason == "never_started"
    with pytest.raises(errors.PermissionDeniedError):
        signals.write(Signal("t"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"server": "gate.invalid:7433", "token": "secret"}, "in the clear"),
        ({"server": "localhost"}, "HOST:PORT"),
        ({"server": "localhost:0"}, "HOST:PORT"),
        ({"ca_file": __file__}, "not PEM"),
        ({"cert_file": __file__}, "both"),
        ({"tls": "maybe"}, "true or false"),
        ({"retry_for": "long"}, "duration"),
        ({"sever": "x"}, "not a known setting"),
    ],
)
def test_bad_settings_are_refused_before_any_call(settings, message):
    with pytest.raises(errors.InvalidArgumentError, match=message):
        Tollkeeper(**settings)


def test_settings_are_layered(tmp_path, monkeypatch):
    (system := tmp_path / "system.toml").write_text(
        '[client]\nserver = ["a:1", "b:2"]\nretry_for = "1m30s"\ntls = true'
    )
    (tmp_path / "settings.toml").write_text('[client]\ntoken_file = "token"\ntls = false')
    monkeypatch.setenv("TOLLKEEPER_SYSTEM_SETTINGS", str(system))
    expected = Options(("a:1", "b:2"), token_file=tmp_path / "token", tls=False, retry_for=90)
    assert Options.load() == expected

    monkeypatch.setenv("TOLLKEEPER_SERVER", "c:3")
    monkeypatch.setenv("TOLLKEEPER_TOKEN", "secret")
    assert (Options.load().servers, Options.load().token) == (("c:3",), "secret")
    assert "secret" not in repr(Options.load())
    options = Options.load(server="d:4", token_file="/other")
    assert (options.servers, options.token, options.token_file) == (("d:4",), "", Path("/other"))

    system.write_text('[client]\nretry_for = "1s"\ntypo = "x"')
    with pytest.warns(UserWarning, match="system.toml: client.typo"):
        assert Options.load().retry_for == 20
    (tmp_path / "settings.toml").write_text("[client\n")
    with pytest.warns(), pytest.raises(ValueError, match=r"settings\.toml.*line 1"):
        Options.load()


def test_forks_work_whatever_their_parent_is_doing(daemon, script):
    text = """
        import asyncio, multiprocessing, os, sys, threading
        from tollkeeper import *
        from tollkeeper import errors

        tk = Tollkeeper(sys.argv[1])

        def load(number):
            with tk.signals.watch(f"t{number}") as feed:
                session = tk.table(f"t{number}").upload(b"id\\n" + b"1\\n" * 600_000)
                session.audit([NullCheck("id")]).publish()
                assert next(feed).kind == "opened"
            try:
                session.upload(b"x" * 9_000_000)
            except errors.WrongStateError:
                return asyncio.run(tk.signals.wait_async(f"t{number}")).ready

        with tk.table("parent", lease=3) as session:
            waiter = threading.Thread(target=tk.signals.wait, args=["parent"])
            waiter.start()
            with multiprocessing.get_context("fork").Pool(2) as pool:
                print(pool.map(load, range(2)), flush=True)
            if os.fork() == 0:
                tk.signals.write(Signal("child"))
                sys.exit(0)
            print(os.wait()[1])
            session.upload(b"id\\n1\\n").audit([NullCheck("id")]).publish()
        waiter.join()
        print(tk.signals.check("child").ready)
    """
    assert script(text, daemon.address).splitlines() == ["[True, True]", "0", "True"]
