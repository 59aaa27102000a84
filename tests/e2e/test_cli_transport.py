"""What the client puts on the wire, and how it meets failures, seen from a scripted server."""

import hashlib
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from support.daemon import BIN, Reply
from tollkeeper.v1 import errors_pb2, session_pb2, signal_pb2
from tollkeeper.v1 import sessions_service_pb2 as sessions
from tollkeeper.v1 import sessions_service_pb2_grpc as sessions_grpc
from tollkeeper.v1 import signals_service_pb2 as signals
from tollkeeper.v1 import signals_service_pb2_grpc as signals_grpc

Code = grpc.StatusCode
Session = session_pb2.Session


def fail(context, code, reason, hint=""):
    info = errors_pb2.RpcErrorInfo(reason=reason, domain="tollkeeper", metadata={"hint": hint})
    status = errors_pb2.RpcStatus(code=code.value[0])
    status.details.add(
        type_url="type.googleapis.com/google.rpc.ErrorInfo", value=info.SerializeToString()
    )
    context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
    context.abort(code, f"scripted {reason}")


class Scripted(signals_grpc.SignalsServicer, sessions_grpc.SessionsServicer):
    """Records requests, and answers the first ones with the errors in `failures`."""

    def __init__(self):
        self.failures, self.requests, self.tokens = [], [], []

    def note(self, request, context):
        self.requests.append(request)
        self.tokens.append(dict(context.invocation_metadata()).get("authorization"))
        if self.failures:
            fail(context, *self.failures.pop(0))

    def EmitSignal(self, request, context):
        self.note(request, context)
        return signal_pb2.Signal(table=request.table, ready=True)

    def Watch(self, request, context):
        self.requests.append(request)
        revision = request.after.revision + 1
        yield signals.WatchResponse(
            cursor={"revision": revision, "epoch": "e"}, events=[{"revision": revision}]
        )
        fail(context, Code.UNAVAILABLE, "SHUTTING_DOWN")

    def GetSession(self, request, context):
        return Session(id=request.session_id, state=Session.STATE_OPEN)

    def Write(self, requests, context):
        self.note(list(requests), context)
        return Session(state=Session.STATE_SEALED)

    def Audit(self, request, context):
        self.note(request, context)
        yield sessions.AuditResponse(
            session={"state": Session.STATE_AUDITED, "report": {"passed": True}}
        )


@pytest.fixture
def serve():
    servers = []

    def start(credentials=None):
        script, server = Scripted(), grpc.server(ThreadPoolExecutor(2))
        signals_grpc.add_SignalsServicer_to_server(script, server)
        sessions_grpc.add_SessionsServicer_to_server(script, server)
        if credentials:
            port = server.add_secure_port("127.0.0.1:0", credentials)
        else:
            port = server.add_insecure_port("127.0.0.1:0")
        script.address = f"127.0.0.1:{port}"
        server.start()
        servers.append(server)
        return script

    yield start
    for server in servers:
        server.stop(0).wait()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def nobody():
    """An address that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def cli(tmp_path, server):
    """Runs the client in `tmp_path`, which is also its home. Keywords are TOLLKEEPER_ variables."""

    def run(*words, stdin="", **variables):
        variables = {
            "home": tmp_path,
            "system_settings": os.devnull,
            "server": server.address,
            **variables,
        }
        env = {f"TOLLKEEPER_{name.upper()}": str(value) for name, value in variables.items()}
        done = subprocess.run(
            [BIN / "tollkeeper", *words],
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            env=env,
            cwd=tmp_path,
            timeout=60,
        )
        return Reply(done.returncode, done.stdout, done.stderr)

    return run


EMIT = ("signal", "emit", "t")
BUSY = (Code.UNAVAILABLE, "STORE_UNAVAILABLE")


def test_a_repeat_keeps_its_request_id(cli, server):
    server.failures = [BUSY, (Code.RESOURCE_EXHAUSTED, "OVERLOADED")]
    cli(*EMIT).expect(0)
    cli(*EMIT).expect(0)
    first, second, third, other = (request.request_id for request in server.requests)
    assert first == second == third != other


def test_retries_are_bounded(cli, server):
    server.failures = [BUSY] * 1000
    assert "scripted STORE_UNAVAILABLE" in cli(*EMIT, "--retry-for", "300ms").expect(5).err
    assert 1 < len(server.requests) < 20


@pytest.mark.parametrize(
    ("code", "reason", "exit_code"),
    [
        (Code.INVALID_ARGUMENT, "INVALID_NAME", 2),
        (Code.NOT_FOUND, "NOT_FOUND", 2),
        (Code.FAILED_PRECONDITION, "WRONG_STATE", 3),
        (Code.ABORTED, "A_REASON_OF_A_NEWER_DAEMON", 3),
        (Code.DEADLINE_EXCEEDED, "TIMED_OUT", 4),
        (Code.RESOURCE_EXHAUSTED, "NO_SPACE", 5),
        (Code.INTERNAL, "INTERNAL", 5),
        (Code.UNAUTHENTICATED, "UNAUTHENTICATED", 6),
        (Code.PERMISSION_DENIED, "PERMISSION_DENIED", 6),
    ],
)
def test_other_errors_are_final(cli, server, code, reason, exit_code):
    server.failures = [(code, reason, "a \x1b[2Jhint")]
    reply = cli(*EMIT, "--json").expect(exit_code)
    assert reply.err == f"error: scripted {reason}\nhint:  a \\u001b[2Jhint\n"
    assert (reply.out, len(server.requests)) == ("", 1)


def test_every_replica_is_tried(cli, serve, server, nobody):
    stopping = serve()
    stopping.failures = [(Code.UNAVAILABLE, "SHUTTING_DOWN")]
    cli(*EMIT, server=f"{nobody}, {stopping.address},{server.address}", retry_for=0).expect(0)
    assert stopping.requests == server.requests != []


def test_an_unreachable_daemon_is_exit_5(cli, nobody):
    assert f"cannot reach a daemon at {nobody}" in cli(*EMIT, server=nobody).expect(5).err
    for timeout in ("0", "300ms"):
        cli("wait", "t", "--timeout", timeout, server=nobody).expect(5)


def test_a_watch_resumes_from_its_cursor(cli, server):
    lines = cli("watch", "--limit", "3").expect(0).out.splitlines()
    assert [line.split()[0] for line in lines] == ["1", "2", "3"]
    assert [(r.after.revision, r.after.epoch) for r in server.requests[1:]] == [(1, "e"), (2, "e")]


def test_a_file_is_sent_again_whole(cli, server, tmp_path):
    data = bytes(range(256)) * 10_000
    (tmp_path / "data").write_bytes(data)
    server.failures = [BUSY]
    cli("session", "complete", "s", "data", "--checksum").expect(0)
    first, second = server.requests
    assert first == second
    assert b"".join(message.chunk for message in second) == data
    assert second[-1].completion.size_bytes == len(data)
    assert second[-1].completion.sha256 == hashlib.sha256(data).hexdigest()


def test_a_pipe_is_never_sent_again_in_part(cli, server):
    server.failures = [BUSY]
    cli("session", "complete", "s", "-", stdin="id\n1\n").expect(5)
    assert len(server.requests) == 1


@pytest.mark.parametrize("file", ["-", "empty"])
def test_empty_data_is_an_empty_chunk(cli, server, tmp_path, file):
    (tmp_path / "empty").touch()
    cli("session", "complete", "s", file).expect(0)
    assert [m.WhichOneof("step") for m in server.requests[0]] == ["start", "chunk", "completion"]


def test_flags_become_checks_in_the_order_typed(cli, server):
    flags = [
        *("--expect", "-1 < a", "--name", "sign", "--severity", "warn", "--ignore-nulls"),
        *("--unique", r"a,b\,c", "--scope", "written", "--where", "a > 0"),
        *("--expect", "[1,2] = a", "--threshold", "1.5%", "--warn-threshold", "2"),
        *("--range", "a=-0.5..7", "--exclusive", "max", "--range", "d=2026-01-15.."),
        *("--references", "a,b=x.y:c,d", "--metric", "..2=SELECT 1 = 1"),
        *("--schema", "a:integer,b", "--no-extra-columns", "--no-breaking-change"),
        *("--null-drift", "a=2", "--window", "7", "--min-history", "4", "--freshness", "d=2d"),
        *("--delimiter", "tab", "--null-word", "", "--null-word", "-", "--column-type", "a=text"),
        *("--reported", "a=b=warned", "--no-samples", "--engine", "dw", "--no-skip-titles"),
    ]
    cli("session", "audit", "s", *flags).expect(0)
    (request,) = server.requests
    assert request == sessions.AuditRequest(
        session_id="s",
        request_id=request.request_id,
        checks=[
            {
                "condition": {"sql": "-1 < a", "ignore_nulls": True},
                "name": "sign",
                "severity": "SEVERITY_WARN",
            },
            {"unique": {"columns": ["a", "b,c"]}, "scope": "SCOPE_WRITTEN", "where": "a > 0"},
            {
                "condition": {"sql": "[1,2] = a"},
                "threshold": {"percent": 1.5},
                "warn_threshold": {"count": 2},
            },
            {
                "range": {
                    "column": "a",
                    "min": {"number": "-0.5"},
                    "max": {"integer": 7},
                    "exclusive_max": True,
                }
            },
            {"range": {"column": "d", "min": {"date": "2026-01-15"}}},
            {"references": {"columns": ["a", "b"], "table": "x.y", "table_columns": ["c", "d"]}},
            {"metric": {"sql": "SELECT 1 = 1", "bounds": {"max": 2}}},
            {
                "schema": {
                    "columns": [{"name": "a", "type": "COLUMN_TYPE_INTEGER"}, {"name": "b"}],
                    "no_extra_columns": True,
                }
            },
            {"schema": {"no_breaking_change": True}},
            {
                "drift": {
                    "null_rate_column": "a",
                    "tolerance_percent": 2,
                    "window": 7,
                    "min_history": 4,
                }
            },
            {"freshness": {"column": "d", "max_age": {"seconds": 172800}}},
        ],
        reported=[{"name": "a=b", "outcome": "OUTCOME_WARNED"}],
        read_options={
            "delimiter": "\t",
            "null_words": ["", "-"],
            "column_types": {"a": "COLUMN_TYPE_TEXT"},
            "skip_titles": False,
        },
        no_samples=True,
        engine="dw",
    )


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["revise"], 'no command "revise"'),
        (["session"], "name a command: open"),
        (["publish", "t"], "FILE is required"),
        (["publish", "t", "absent.csv", "--unchecked"], "absent.csv: No such file"),
        (["publish", "t", "-", "--sql", "-"], "only one file"),
        (["publish", "t", "-", "--run-key", ""], "--run-key"),
        (["publish", "t", "-", "--sha256", "abc"], "64 hexadecimal"),
        (["publish", "t", "-", "--on-failure", "maybe"], "stop, continue"),
        (["run", "t", "--unchecked"], "no command"),
        (["run", "t", "--junit", "absent/out.xml", "--", "true"], "cannot write absent/out.xml"),
        (["check", "-"], "no checks"),
        (["check", "-", "--severity", "warn", "--not-null", "a"], "must follow the check"),
        (["check", "-", "--not-null", "a", "--ignore-nulls"], "cannot ignore"),
        (["check", "-", "--min-rows", "1", "--window", "3"], "only to --row-drift"),
        (["check", "-", "--min-rows", "-1"], "whole number"),
        (["check", "-", "--range", "a=1...2"], "MIN..MAX"),
        (["check", "-", "--metric", "nan..=SELECT 1"], "not a number"),
        (["check", "-", "--unique", "a", "--threshold", "101%"], "percentage"),
        (["wait", "t", "--timeout", "5"], "not a duration"),
        (["wait", "t", "--timeout", "1s", "--timeout", "2s"], "--timeout"),
        (["wait", "t", "--after-time", "noon"], "not a time"),
        (["wait", "a/b"], "KEY=VALUE"),
        (["deps", "add", "a"], "DOWNSTREAM"),
        ([*EMIT, "--ctx", "a=1", "--ctx", "a=2"], "two values"),
        ([*EMIT, "--ctx", b"a=\xff"], "not UTF-8"),
        ([*EMIT, "--server", "localhost"], "HOST:PORT"),
    ],
)
def test_bad_usage_is_refused_before_any_call(cli, server, words, said):
    assert said in cli(*words).expect(2).err
    assert server.requests == []


def test_settings_come_in_layers(cli, serve, server, tmp_path):
    system, user, flag = serve(), serve(), serve()
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/token").write_text("from-the-system\n")
    (tmp_path / "etc/system.toml").write_text(
        f'[client]\nserver = "{system.address}"\ntoken_file = "token"\n[store]\nurl = "x"'
    )
    layered = {"system_settings": "etc/system.toml"}
    cli(*EMIT, server="", **layered).expect(0)
    (tmp_path / "settings.toml").write_text(f'[client]\nserver = ["{user.address}"]')
    cli(*EMIT, server="", **layered).expect(0)
    cli(*EMIT, token="from-a-variable", **layered).expect(0)
    cli("--server", flag.address, *EMIT, "--token-file", "etc/token", token="other").expect(0)
    assert system.tokens == user.tokens == flag.tokens == ["Bearer from-the-system"]
    assert server.tokens == ["Bearer from-a-variable"]


def test_a_faulty_file_is_an_error_only_if_it_is_the_users(cli, tmp_path):
    (tmp_path / "bad.toml").write_text('[client]\n\nsever = "x"')
    fault = "bad.toml:3: client.sever is not a known setting"
    assert fault in cli(*EMIT, system_settings="bad.toml").expect(0).err
    assert fault in cli(*EMIT, "--settings", "bad.toml").expect(2).err


def test_a_token_never_leaves_the_machine_in_the_clear(cli, server):
    # The test's own server comes first, so the other address is never dialled, guard or no guard.
    reply = cli(*EMIT, token="secret", server=f"{server.address},daemon.invalid:7433").expect(2)
    assert "in the clear" in reply.err and "secret" not in reply.err
    assert server.requests == []
    assert "secret" not in cli(*EMIT, token="secret\nand more").expect(2).err


def test_mutual_tls(cli, serve, tmp_path):
    for name in ("server", "client"):
        subprocess.run(
            [
                *("openssl", "req", "-x509", "-nodes", "-days", "1", "-subj", f"/CN={name}"),
                *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
                *("-addext", "subjectAltName=IP:127.0.0.1"),
                *("-keyout", f"{name}.key", "-out", f"{name}.pem"),
            ],
            cwd=tmp_path,
            check=True,
            capture_output=True,
        )
    key, certificate, trusted = (
        (tmp_path / name).read_bytes() for name in ("server.key", "server.pem", "client.pem")
    )
    secure = serve(grpc.ssl_server_credentials([(key, certificate)], trusted, True))
    to = {"server": secure.address, "retry_for": 0, "token": "secret"}
    identity = {"cert_file": "client.pem", "key_file": "client.key"}

    cli(*EMIT, **to).expect(5)
    cli(*EMIT, **to, ca_file="server.pem").expect(5)
    cli(*EMIT, **to, **identity, ca_file="client.pem").expect(5)
    cli(*EMIT, **to, **identity, ca_file=os.devnull).expect(2)
    assert secure.requests == []
    cli(*EMIT, **to, **identity, ca_file="server.pem").expect(0)
    assert secure.tokens == ["Bearer secret"]


def test_every_command_has_help_and_completes(cli):
    todo, leaves = [[]], 0
    while todo:
        path = todo.pop()
        text = cli(*path, "--help").expect(0).out
        assert max(map(len, text.splitlines())) <= 100, path
        if "\nCommands:\n" in text:
            todo += [[*path, word] for word in cli("__complete", *path, "").out.split()]
        else:
            leaves += 1
            assert all(flag in text for flag in cli("__complete", *path, "--").out.split()[:-1])
    assert leaves >= 30


def test_bash_completes_commands_flags_and_choices():
    script = """source <("$0" completion bash)
        COMP_WORDS=("$0" "$@"); COMP_CWORD=$#; _tollkeeper "$0"; echo "${COMPREPLY[@]}" """

    def complete(*words):
        command = ["bash", "-c", script, BIN / "tollkeeper", *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()

    assert complete("session", "r") == ["rollback", "renew"]
    assert complete("wait", "t", "--fa") == ["--fail-fast"]
    assert complete("publish", "--on-failure", "") == ["stop", "continue"]
    assert complete("publish", "t", "") == []
