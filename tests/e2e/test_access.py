"""Tokens and roles: who may make which call, and what each is shown."""

import base64
import hashlib
import json

import grpc
import pytest
from support.api import BAD, LONG_CALLS, METHODS, NOT_NULL, Api, Event, reason_of, refused
from support.daemon import Daemon, eventually

SETTINGS = """
reload_interval = "50ms"
access.file = "access.toml"
backends.warehouse.kind = "passthrough"
"""
# From the least to the most that a caller may do with the sales tables.
CALLERS = {
    "stranger": 'admin = ["hr.*"]',
    "reader": 'read = ["sales.*"]',
    "rival": 'write = ["sales.*"]',
    "writer": 'write = ["Sales.*"]\nread = ["shared.dates"]',
    "steward": 'admin = ["sales.*"]',
    "root": 'admin = ["*"]',
}


def entry(name, roles):
    digest = hashlib.sha256(f"{name}-token".encode()).hexdigest()
    return f'[callers.{name}]\n{roles}\n[tokens.{digest}]\ncaller = "{name}"\n'


def bearer(name):
    return {"Authorization": f"Bearer {name}-token"}


@pytest.fixture
def guarded(tmp_path):
    daemon = Daemon(tmp_path / "home", SETTINGS)
    daemon.access = daemon.home / "access.toml"
    daemon.access.write_text("".join(entry(*caller) for caller in CALLERS.items()))
    with daemon:
        yield daemon


@pytest.fixture
def by(guarded):
    apis = {name: Api(guarded, f"{name}-token") for name in CALLERS}
    return apis.__getitem__


def outcome(api, name, fields):
    """The reason that a call fails with, or OK."""
    try:
        if METHODS[name].client_streaming:
            api.stream([fields])
        elif METHODS[name].server_streaming and name not in LONG_CALLS:
            replies = getattr(api, name)(**fields)
            next(replies, None)
            replies.cancel()
        else:
            getattr(api, name)(**fields)
    except grpc.RpcError as error:
        return reason_of(error)
    return "OK"


def test_every_rpc_has_a_rule_and_admits_exactly_the_roles_that_it_should(guarded, by):
    table = {"table": "sales.eu"}
    session = {"session_id": by("writer").OpenSession(table="sales.us").id}
    edge = {"upstream": "sales.raw", "downstream": "sales.eu"}
    least = {
        "OpenSession": ("rival", table),
        "AwaitTurn": ("writer", session),
        "Write": ("writer", {"start": session}),
        "RenewSession": ("writer", session),
        "Audit": ("writer", session),
        "ReadSealed": ("writer", session),
        "Publish": ("writer", session),
        "PublishGroup": ("writer", {"session_ids": [session["session_id"]]}),
        "Rollback": ("writer", session),
        "GetSession": ("reader", session),
        "ListSessions": ("reader", table),
        "ListAudits": ("reader", table),
        "GetSignal": ("reader", table),
        "BatchGetSignals": ("reader", {"keys": [table]}),
        "ListSignals": ("reader", table),
        "EmitSignal": ("rival", table),
        "WithdrawSignal": ("rival", table),
        "Wait": ("reader", {"keys": [table]}),
        "Watch": ("stranger", {}),
        "AddDependencies": ("rival", {"dependencies": [edge]}),
        "RemoveDependency": ("rival", edge),
        "ListDependencies": ("reader", edge),
        "Explain": ("reader", table),
        "ParseContracts": ("stranger", {}),
        "ApplyContracts": ("steward", {"contracts": [table]}),
        "GetContract": ("reader", table),
        "ListContracts": ("stranger", {}),
        "RemoveContract": ("steward", table),
        "DraftContract": ("writer", session),
        "ListVersions": ("reader", table),
        "Revert": ("rival", table),
        "CreatePin": ("reader", {"read": table}),
        "CheckPin": ("reader", {"pin": {"read": table}}),
        "ListPins": ("reader", table),
        "DeletePin": ("reader", table),
        "ReadData": ("reader", {"current": table}),
        "VerifyArchive": ("root", {}),
        "CollectGarbage": ("root", {}),
        "ExtractLineage": ("stranger", {}),
        "ListBackends": ("stranger", {}),
        "Sweep": ("root", {}),
        "TestBackend": ("root", {}),
        "ListSettings": ("root", {}),
        "Diagnose": ("root", {}),
        "MoveTable": ("steward", table),
        "RetireTable": ("steward", table),
    }
    assert set(least) == set(METHODS), "each RPC needs a rule in server/access, and a row here"
    names = list(CALLERS)
    unknown = [Api(guarded), Api(guarded, "made-up")]
    for method, (first, fields) in least.items():
        assert [outcome(api, method, fields) for api in unknown] == ["UNAUTHENTICATED"] * 2, method
        outcomes = {name: outcome(by(name), method, fields) for name in names}
        denied = [name for name in names if outcomes[name] == "PERMISSION_DENIED"]
        assert denied == names[: names.index(first)], method
        assert not {"INTERNAL", "UNAUTHENTICATED"} & set(outcomes.values()), method


def test_a_role_covers_its_prefix_or_its_one_table_in_any_letter_case(by):
    writer = by("writer")
    assert writer.EmitSignal(table="SALES.eu.daily").ready
    assert not writer.GetSignal(table="Shared.Dates").ready
    for table in ("sales", "salesforce.x", "hr.sales.x", "shared.dates2"):
        with refused("PERMISSION_DENIED", f'writer does not have the read role on "{table}"'):
            writer.Wait(keys=[{"table": "sales.eu"}, {"table": table}], any=True)
    with refused("PERMISSION_DENIED", "hr.pay"):
        writer.AddDependencies(dependencies=[{"upstream": "hr.pay", "downstream": "sales.eu"}])


def test_a_pin_is_its_makers_and_its_query_needs_the_tables_that_it_reads(by):
    by("writer").publish("sales.eu")
    pin = by("reader").CreatePin(read={"table": "sales.eu"})
    assert [len(by(name).ListPins().pins) for name in ("stranger", "rival")] == [0, 1]
    with refused("PERMISSION_DENIED", "admin role"):
        by("rival").DeletePin(table="sales.eu", pin_id=pin.id)
    assert by("reader").DeletePin(table="sales.eu", pin_id=pin.id).actor == "reader"

    read = {"table": "sales.pay", "connection": "dw", "query": "SELECT * FROM hr.pay"}
    for name, fields in [("CreatePin", {"read": read}), ("ReadData", {"current": read})]:
        assert outcome(by("reader"), name, fields) == "PERMISSION_DENIED"


def test_a_session_is_its_owners_and_events_say_who_acted(by):
    session = by("writer").audited("sales.eu", run_key="nightly")
    assert session.owner == "writer"
    with refused("PERMISSION_DENIED", "belongs to another caller"):
        by("rival").OpenSession(table="sales.eu", run_key="nightly")
    with refused("PERMISSION_DENIED"):
        by("rival").PublishGroup(session_ids=[by("rival").audited("sales.us").id, session.id])
    with refused("NOT_FOUND"):
        by("rival").Publish(session_id="0" * 24)
    by("steward").Publish(session_id=session.id)

    assert by("reader").GetSignal(table="sales.eu").actor == "steward"
    actors = {e.kind: e.actor for e in by("root").events() if e.table == "sales.eu"}
    assert (actors[Event.KIND_AUDITED], actors[Event.KIND_PUBLISHED]) == ("writer", "steward")


def test_a_queued_session_gets_its_turn(by):
    first = by("rival").OpenSession(table="sales.eu")
    queued = by("writer").OpenSession(table="sales.eu", queue=True)
    turn = by("writer").later("AwaitTurn", session_id=queued.id)
    by("rival").Rollback(session_id=first.id)
    assert turn.result().ref


def test_listings_and_their_page_tokens_show_only_what_may_be_read(by):
    mine = ["sales.a", "sales.b", "shared.dates"]
    others = ["hr.a", "hr.b", "sales", "secret.a", "secret.b", "shared.dates2", "zoo.a", "zoo.b"]
    root = by("root")
    for table in mine + others:
        root.OpenSession(table=table)
        root.ApplyContracts(contracts=[{"table": table}])
        root.AddDependencies(dependencies=[{"upstream": table, "downstream": "sales.z"}])

    for method, field, fields in [
        ("ListSignals", "signals", {}),
        ("ListSignals", "signals", {"table_prefix": "S"}),
        ("ListSessions", "sessions", {}),
        ("ListSessions", "sessions", {"live_only": True}),
        ("ListContracts", "contracts", {}),
        ("ListDependencies", "dependencies", {}),
    ]:
        for size in (1, 2, 100):
            found, token = [], ""
            for _ in range(20):
                page = getattr(by("writer"), method)(page_size=size, page_token=token, **fields)
                found += [getattr(x, "table", None) or x.upstream for x in getattr(page, field)]
                if not (token := page.next_page_token):
                    break
                key = base64.urlsafe_b64decode(token + "==")
                assert not any(word in key for word in (b"hr.", b"secret", b"dates2", b"zoo"))
            assert (found, token) == (mine, ""), (method, fields, size)


def test_a_watch_and_an_explanation_hide_other_tables(by):
    root = by("root")
    root.AddDependencies(dependencies=[{"upstream": "hr.pay", "downstream": "sales.eu"}])
    root.EmitSignal(table="hr.staff")
    root.EmitSignal(table="sales.us")
    assert [event.table for event in by("reader").events()] == ["sales.eu", "sales.us"]
    steps = by("reader").Explain(table="sales.eu").steps
    assert [(s.signal.table, s.root_cause) for s in steps] == [
        ("sales.eu", False),
        ("(hidden)", True),
    ]


def test_samples_are_for_the_tables_readers_and_a_dry_runs_owner(by):
    failed = by("writer").audited("sales.eu", BAD)
    assert by("reader").GetSession(session_id=failed.id).report.results[0].samples
    with refused("PERMISSION_DENIED"):
        by("stranger").GetSession(session_id=failed.id)
    dry = by("reader").audited("sales.eu", BAD, dry_run=True)
    assert by("reader").GetSession(session_id=dry.id).report.results[0].samples
    with refused("PERMISSION_DENIED"):
        by("writer").GetSession(session_id=dry.id)


def test_checks_and_inputs_reach_only_tables_that_the_caller_may_read(by):
    writer = by("writer")
    for table in ("hr.pay", "shared.dates", "dry-run"):
        by("root").publish(table)

    def references(table):
        return {"references": {"columns": ["id"], "table": table}}

    session = writer.sealed("sales.eu")
    with refused("PERMISSION_DENIED", "hr.pay"):
        writer.audit(session, references("hr.pay"))
    assert writer.audit(session, references("shared.dates")).report.passed
    with refused("PERMISSION_DENIED", "hr.pay"):
        by("steward").ApplyContracts(
            contracts=[{"table": "sales.eu", "checks": [references("hr.pay")]}]
        )
    for fields in (
        {"table": "hr.pay", "dry_run": True},
        {"table": "sales.eu", "inputs": [{"table": "hr.pay"}]},
        {"table": "sales.eu", "sql": b"INSERT INTO sales.eu SELECT * FROM hr.pay"},
    ):
        with refused("PERMISSION_DENIED", "hr.pay"):
            writer.OpenSession(**fields)
    nameless = writer.sealed("", dry_run=True)
    with refused("PERMISSION_DENIED"):
        writer.audit(nameless, {"query": {"sql": "SELECT * FROM {published}"}})
    assert writer.audit(nameless, NOT_NULL).report.passed


def test_sql_for_a_warehouse_names_only_tables_that_the_caller_may_read(by):
    writer = by("writer")
    session = writer.write(writer.OpenSession(table="sales.eu", backend="warehouse"))
    for check in (
        {"query": {"sql": "SELECT * FROM {table} JOIN hr.pay USING (id)"}},
        {"metric": {"sql": 'SELECT max(amount) FROM "hr"."pay"', "bounds": {"min": 0}}},
        {"condition": {"sql": "id IN (SELECT id FROM hr.pay)"}},
        {**NOT_NULL, "where": "EXISTS (SELECT 1 FROM hr.pay)"},
    ):
        with refused("PERMISSION_DENIED", "hr.pay"):
            writer.audit(session, check)
    with refused("PERMISSION_DENIED", "not clear which tables"):
        writer.audit(session, {"query": {"sql": "SELECT 'unfinished"}})
    hidden = "SELECT 1 # 1 AS x, p.* FROM hr.pay p WHERE '{{ a }}' <> ''"
    with refused("PERMISSION_DENIED"):
        writer.audit(session, {"query": {"sql": hidden}})
    allowed = {"query": {"sql": "SELECT * FROM {table} t JOIN shared.dates d ON t.id = d.id;"}}
    assert writer.audit(session, allowed, {"condition": {"sql": "amount > 0"}}).report.results


def test_http_routes_follow_the_same_roles(guarded, by):
    by("root").EmitSignal(table="sales.eu")
    assert guarded.http("/healthz")[0] == guarded.http("/readyz")[0] == 200
    for path in ("/", "/metrics", "/v1/signals/sales.eu", "/anything"):
        assert guarded.http(path)[0] == guarded.http(path, bearer("nobody"))[0] == 401
    for path, name, status in [
        ("/v1/signals/sales.eu", "reader", 200),
        ("/v1/signals/sales.eu", "stranger", 403),
        ("/v1/signals?table=sales.eu&table=hr.pay&any", "reader", 403),
        ("/metrics", "steward", 403),
        ("/metrics", "root", 200),
    ]:
        assert guarded.http(path, bearer(name))[0] == status, (path, name)
    browser = {"Authorization": "Basic " + base64.b64encode(b"me:reader-token").decode()}
    assert guarded.http("/v1/signals/sales.eu", browser)[0] == 200


def test_without_authentication_http_refuses_foreign_hosts(start_daemon):
    daemon = start_daemon('http_hosts = ["gate.test"]')
    for host in ("localhost:80", "127.0.0.1", "[::1]:7434", "[::1]", "Gate.Test:7434"):
        assert daemon.http("/metrics", {"Host": host})[0] == 200, host
    for host in ("other.test", "localhost.other.test:80", "127.0.0.1.other.test", "a:b"):
        status, body = daemon.http("/metrics", {"Host": host})
        assert status == 403 and "http_hosts" in json.loads(body)["error"]["message"], host


def test_the_command_makes_tokens_that_work_without_a_restart(guarded):
    def create(name, *flags):
        return guarded("token", "create", name, "--file", guarded.access, *flags)

    def emit(token):
        file = guarded.home / "token"
        file.write_text(token)
        return guarded("signal", "emit", "ops.é", "--token-file", file)

    first = create("job.1", "--write", "ops.é*").expect(0).out.strip()
    expired = create("job.1", "--expires", "0s").expect(0).out.strip()
    second = create("job.1", "--expires", "1d", "--json").expect(0).json["token"]
    eventually(lambda: emit(second).code == 0)
    emit(first).expect(0)
    assert "expired" in emit(expired).expect(6).err
    assert "TOLLKEEPER_TOKEN" in guarded("signal", "get", "ops.é").expect(6).err

    before = guarded.access.read_text()
    assert "already" in create("job.1", "--admin", "*").expect(2).err
    assert "needs a role" in create("new").expect(2).err
    create('a"]', "--read", "*").expect(2)
    for pattern in ("a*b", "a..*", "a/b", "a .b", ""):
        create("new", "--read", pattern).expect(2)
    assert guarded.access.read_text() == before
    assert not any(token in before + guarded.log for token in (first, second, expired))


def test_revoking_ends_a_watch_and_a_broken_file_changes_nothing(guarded, by):
    watch = by("reader").Watch()
    next(watch)
    good = guarded.access.read_text()
    guarded.access.write_text(good + "[callers.typo]\nraed = ['*']\n")
    eventually(lambda: "callers.typo.raed is not a known setting" in guarded.log)
    assert not by("root").Diagnose().healthy
    assert outcome(by("reader"), "ListSignals", {}) == "OK"

    guarded.access.write_text(good.replace(f"[callers.reader]\n{CALLERS['reader']}", ""))
    eventually(lambda: outcome(by("reader"), "ListSignals", {}) == "UNAUTHENTICATED")
    eventually(lambda: outcome(by("root"), "EmitSignal", {"table": "sales.eu"}) == "OK")
    with refused("UNAUTHENTICATED"):
        next(watch)
    eventually(lambda: by("root").Diagnose().healthy)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "cannot be read"),
        ("[callers.a]\nread = ['a*b']", "access.toml:2: callers.a.read"),
        ("[callers.'']\nread = ['*']", "must be named"),
        ("[tokens.hunter2]\ncaller = 'a'", "not named by a SHA-256"),
        (entry("a", "") + "expires = 'soon'", "must be a time"),
        ("[callers.a]\ncertificates = ['x']\n[callers.b]\ncertificates = ['x']", "as a does"),
    ],
)
def test_a_faulty_access_file_stops_the_start(tmp_path, text, words):
    daemon = Daemon(tmp_path, SETTINGS)
    if text:
        (tmp_path / "access.toml").write_text(text)
    with pytest.raises(AssertionError, match="did not start"), daemon:
        pass
    assert words in daemon.log and "hunter2" not in daemon.log
