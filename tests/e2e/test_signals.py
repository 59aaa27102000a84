"""Waiting, over gRPC and HTTP, and dependencies."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

from support.api import BAD, MONDAY, NOT_NULL, TUESDAY, Api, Event, WaitResponse, refused
from support.daemon import eventually

CASCADE = "POLICY_CASCADE"


def depend(api, *edges, **fields):
    pairs = (edge.split(">") for edge in edges)
    api.AddDependencies(dependencies=[{"upstream": a, "downstream": b, **fields} for a, b in pairs])


def emit(api, *tables, context=None):
    for table in tables:
        api.EmitSignal(table=table, context=context)


def test_a_wait_needs_all_of_its_tables_unless_any_will_do(api):
    keys = [("sales", MONDAY), "customers"]
    every, either = api.wait(*keys), api.wait(*keys, any=True)
    eventually(lambda: api.parked() == 2)
    emit(api, "sales", context=TUESDAY)
    emit(api, "CUSTOMERS")
    assert [signal.ready for signal in either.result().signals] == [False, True]
    assert not every.done()
    api.publish(context=MONDAY)
    assert every.result().result == WaitResponse.RESULT_READY


def test_giving_up_explains_each_table(api):
    api.OpenSession(table="writing")
    api.audited("failed", BAD)
    api.Rollback(session_id=api.OpenSession(table="died").id, write_failed=True, details="exit 7")
    emit(api, "withdrawn")
    api.WithdrawSignal(table="withdrawn", details="wrong currency")
    api.EmitSignal(table="degraded", degraded=True)
    words = {
        "absent": "never started",
        "writing": "being written",
        "failed": "not_null(id)",
        "died": "exit 7",
        "withdrawn": "wrong currency",
        "degraded": "degraded",
    }
    response = api.wait(*words, seconds=1).result()
    assert response.result == WaitResponse.RESULT_TIMED_OUT
    for signal in response.signals:
        assert not signal.ready and words[signal.table] in signal.explanation


def test_a_wait_can_demand_a_newer_signal(api):
    old = api.EmitSignal(table="sales")
    assert api.why_not(after_time=old.raise_time) == "TOO_OLD"
    wait = api.wait("sales", requirement={"after_revision": old.revision})
    eventually(lambda: api.parked() == 1)
    assert api.publish().revision == wait.result().signals[0].revision


def test_failing_fast_gives_a_retry_its_grace(api):
    eager = api.wait("sales", fail_fast=True)
    patient = api.wait("sales", grace={"seconds": 2})
    api.audited(data=BAD)
    retry = api.sealed(data=BAD)
    assert eager.result().result == WaitResponse.RESULT_FAILED
    time.sleep(2.2)
    assert not patient.done()
    failed_at = time.monotonic()
    api.audit(retry, NOT_NULL)
    assert patient.result().result == WaitResponse.RESULT_FAILED
    assert time.monotonic() - failed_at >= 2


def test_a_contract_lets_one_wait_cover_a_table_with_no_days(api):
    api.publish("customers")
    wait = api.wait(("customers", MONDAY))
    eventually(lambda: api.parked() == 1)
    api.ApplyContracts(contracts=[{"table": "customers", "context_keys": {}}])
    assert wait.result().result == WaitResponse.RESULT_READY


def test_a_thousand_questions_are_one_call(api):
    keys = [{"table": "sales", "context": {"n": str(n)}} for n in range(1001)]
    api.EmitSignal(**keys[999])
    answers = api.BatchGetSignals(keys=keys[:1000]).signals
    assert [n for n, signal in enumerate(answers) if signal.ready] == [999]
    with refused("LIMIT_EXCEEDED"):
        api.BatchGetSignals(keys=keys)
    with refused("INVALID_ARGUMENT", "no table"):
        api.Wait()


def test_a_caller_that_leaves_is_let_go(daemon):
    api = Api(daemon)
    calls = [api.wait(f"t{n}") for n in range(200)] + [api.Watch() for _ in range(20)]
    eventually(lambda: api.parked() == 220)
    for call in calls:
        call.cancel()
    eventually(lambda: api.parked() == 0)


def test_http_answers_200_only_when_ready(api):
    def ask(path):
        status, body = api.daemon.http("/v1/signals" + path)
        return status, json.loads(body)

    emit(api, "売上", context={"in": "EU/West"})
    api.audited("failed", BAD)
    sales = "%E5%A3%B2%E4%B8%8A"
    status, signal = ask(f"/{sales}?ctx.in=EU%2FWest")
    assert (status, signal["ready"], signal["table"]) == (200, True, "売上")
    assert ask(f"/{sales}")[0] == 404
    assert ask(f"?table={sales}&table=other&ctx.in=EU/West")[0] == 404
    assert ask(f"?table={sales}&table=other&ctx.in=EU/West&any=true")[0] == 200
    assert ask("/failed?fail_fast&wait=30s")[0] == 409
    assert ask("/failed?ds=1")[1]["error"]["reason"] == "INVALID_ARGUMENT"
    assert ask("/a..b")[0] == 400


def test_http_waits_never_starve_health_checks(daemon):
    api = Api(daemon)
    with ThreadPoolExecutor(320) as pool:
        waits = [pool.submit(daemon.http, "/v1/signals/sales?wait=45s") for _ in range(320)]
        eventually(lambda: sum(wait.done() for wait in waits) >= 64 and api.parked() >= 240)
        assert daemon.http("/healthz")[0] == 200
        emit(api, "sales")
        assert sum(wait.result()[0] == 200 for wait in waits) >= 240


def test_a_cascade_crosses_a_diamond_once_in_one_revision(api):
    depend(api, "raw>left", "raw>right", "left>top", "right>top", policy=CASCADE)
    depend(api, "top>report", "raw>top")
    emit(api, "raw", "right", "top", "report")
    revision = api.EmitSignal(table="raw").revision
    assert sorted((e.table, Event.Kind.Name(e.kind)) for e in api.events(after=revision - 1)) == [
        ("raw", "KIND_RAISED"),
        ("report", "KIND_STALE"),
        ("right", "KIND_WITHDRAWN"),
        ("top", "KIND_WITHDRAWN"),
    ]
    assert api.BatchGetSignals().revision == revision
    assert (api.why_not("report"), api.why_not("report", refuse_stale=True)) == (None, "STALE")


def test_redoing_one_day_touches_that_day_and_the_summary(api):
    depend(api, "sales>daily", "sales>summary", "customers>daily", policy=CASCADE)
    emit(api, "sales", "daily", context=MONDAY)
    emit(api, "sales", "daily", context=TUESDAY)
    emit(api, "summary", "customers", "customers")
    assert api.why_not("daily", MONDAY) is None

    api.WithdrawSignal(table="sales", context=MONDAY)
    assert (api.why_not("daily", MONDAY), api.why_not("summary")) == ("WITHDRAWN", "WITHDRAWN")
    assert api.why_not("daily", TUESDAY) is None
    depend(api, "customers>daily", policy=CASCADE, all_contexts=True)
    emit(api, "customers")
    assert api.why_not("daily", TUESDAY) == "WITHDRAWN"


def test_explicit_contexts_link_only_each_other(api):
    ends = {"upstream_context": {"entries": MONDAY}, "downstream_context": {"entries": TUESDAY}}
    depend(api, "a>b", policy=CASCADE, **ends)
    for day in (MONDAY, TUESDAY):
        emit(api, "a", "b", context=day)
    emit(api, "a", context=TUESDAY)
    assert api.why_not("b", TUESDAY) is None
    emit(api, "a", context=MONDAY)
    assert (api.why_not("b", MONDAY), api.why_not("b", TUESDAY)) == (None, "WITHDRAWN")


def test_dependencies_are_listed_removed_and_never_cyclic(api):
    depend(api, "a>b", "b>c", "A>B")
    with refused("DEPENDENCY_CYCLE", "c -> a -> B -> c"):
        depend(api, "x>y", "c>a")
    with refused("DEPENDENCY_CYCLE"):
        depend(api, "a>A")
    assert len(api.ListDependencies().dependencies) == 2
    assert [d.upstream for d in api.ListDependencies(downstream="C").dependencies] == ["b"]
    api.RemoveDependency(upstream="a", downstream="b")
    assert not api.ListDependencies(upstream="a").dependencies
    with refused("NOT_FOUND"):
        api.RemoveDependency(upstream="a", downstream="b")


def test_a_changed_input_makes_a_publish_stale_or_refuses_it(api):
    emit(api, "customers")
    read = api.EmitSignal(table="sales", context=MONDAY).revision
    sql = "INSERT INTO {0} SELECT * FROM sales JOIN customers USING (id) JOIN {0} USING (id)"
    fresh = api.publish("fresh", context=MONDAY, sql=sql.format("fresh").encode())
    assert ("sales", read) in [(i.table, i.revision) for i in fresh.inputs]
    assert api.why_not("fresh", MONDAY, refuse_stale=True) is None

    lenient = api.audited("lenient", context=MONDAY, sql=sql.format("lenient").encode())
    strict = api.audited(
        "strict", inputs=[{"table": "customers"}], on_input_change="ON_INPUT_CHANGE_REFUSE"
    )
    emit(api, "customers")
    api.Publish(session_id=lenient.id)
    assert "customers" in api.GetSignal(table="lenient", context=MONDAY).stale_details
    with refused("INPUT_CHANGED", "customers"):
        api.Publish(session_id=strict.id)


def test_why_finds_the_root_cause(api):
    depend(api, "raw>clean", "clean>report", "customers>report")
    emit(api, "customers")
    api.audited("raw", BAD, context=MONDAY)
    steps = api.Explain(table="report", context=MONDAY).steps
    assert [(s.signal.table, s.depth, s.root_cause) for s in steps] == [
        ("report", 0, False),
        ("clean", 1, False),
        ("raw", 2, True),
        ("customers", 1, False),
    ]
    said = api.daemon("why", "report", "--ctx", "ds=2026-01-12").expect(1).out
    assert "raw" in said and "not_null(id)" in said


def test_a_failed_attempt_in_between_does_not_stop_a_cascade(api):
    depend(api, "a>b", "b>c", policy=CASCADE)
    emit(api, "a", "c", context=MONDAY)
    api.audited("b", BAD)
    api.WithdrawSignal(table="a", context=MONDAY)
    assert api.why_not("c", MONDAY) == "WITHDRAWN"


def test_a_context_given_at_the_audit_dates_the_inputs(api):
    emit(api, "up", context=MONDAY)
    emit(api, "up", context=TUESDAY)
    outdated, current = (api.sealed(inputs=[{"table": "up"}]) for _ in range(2))
    emit(api, "up", context=MONDAY)
    for session, day in [(outdated, MONDAY), (current, TUESDAY)]:
        api.Publish(session_id=api.audit(session, NOT_NULL, context=day).id)
    assert [api.GetSignal(table="sales", context=d).stale for d in (MONDAY, TUESDAY)] == [
        True,
        False,
    ]


def test_a_script_that_marks_its_source_still_waits_for_it(daemon):
    sql = "INSERT INTO daily SELECT * FROM events, daily; UPDATE events SET done = true"
    wait = ("wait", "--sources-of", "-", "--timeout", "0")
    daemon(*wait, stdin=sql).expect(4)
    daemon("signal", "emit", "events").expect(0)
    daemon(*wait, stdin=sql).expect(0)
