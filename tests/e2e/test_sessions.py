"""Leases, bad input, listings, queues and groups."""

import hashlib
import os
import resource
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.api import BAD, GOOD, MONDAY, NEWER, NOT_NULL, TUESDAY, Api, Event, Session, refused
from support.daemon import eventually


@pytest.fixture
def local(daemon):
    """For what does not depend on the store."""
    return Api(daemon)


def test_an_expired_session_is_rolled_back_and_a_renewed_one_is_not(api):
    renewed = api.OpenSession(table="other", lease={"seconds": 2})
    api.RenewSession(session_id=renewed.id, lease={"seconds": 600})
    session = api.OpenSession(table="sales", lease={"seconds": 2})
    Path(session.ref).write_bytes(GOOD)
    eventually(lambda: api.state(session) == "ROLLED_BACK" and not os.path.exists(session.ref))
    assert api.why_not() == "WRITER_DIED"
    assert api.state(renewed) == "OPEN"
    with refused("WRONG_STATE", "lease expired"):
        api.RenewSession(session_id=session.id)


def test_an_upload_in_progress_holds_the_lease(local):
    session = local.OpenSession(table="sales", lease={"seconds": 1})

    def slowly():
        yield {"start": {"session_id": session.id}}
        time.sleep(2)
        yield {"chunk": GOOD}
        yield {"completion": {}}

    assert local.stream(slowly()).state == Session.STATE_SEALED


@pytest.mark.parametrize(
    ("fields", "reason", "words"),
    [
        ({"table": "../up"}, "INVALID_NAME", "slash"),
        ({"table": "x" * 201}, "LIMIT_EXCEEDED", "200 bytes"),
        ({"context": {"ds": "a\nb"}}, "INVALID_NAME", "control"),
        ({"context": {str(n): "" for n in range(17)}}, "LIMIT_EXCEEDED", "16 keys"),
        ({"metadata": {"a": "x" * 20_000}}, "LIMIT_EXCEEDED", "metadata"),
        ({"lease": {"seconds": -1}}, "INVALID_ARGUMENT", "negative"),
        ({"lease": {"seconds": 10**9}}, "LIMIT_EXCEEDED", "at most"),
        ({"backend": "nowhere"}, "NOT_FOUND", "nowhere"),
        ({"backend": "(scratch)"}, "NOT_FOUND", "scratch"),
        ({"request_id": "x" * 129}, "LIMIT_EXCEEDED", "request id"),
        ({"format": 99}, "INVALID_ARGUMENT", "format"),
        ({"sql": b"INSERT INTO other SELECT 1"}, "INVALID_SQL", "but not sales"),
    ],
)
def test_a_bad_open_changes_nothing(local, fields, reason, words):
    with refused(reason, words):
        local.OpenSession(**{"table": "sales", **fields})
    assert not local.events()


def test_a_bad_write_leaves_the_session_open(local, tmp_path):
    session = local.OpenSession(table="sales")
    start = {"start": {"session_id": session.id}}
    (tmp_path / "secret").write_bytes(GOOD)
    with refused("NOTHING_WRITTEN"):
        local.write(session)
    for plant in (os.mkfifo, lambda ref: os.symlink(tmp_path / "secret", ref)):
        plant(session.ref)
        with refused("INVALID_DATA"):
            local.write(session)
        os.unlink(session.ref)
    with refused("INVALID_DATA"):
        local.write(session, GOOD, size_bytes=1)
    with refused("INVALID_DATA"):
        local.write(session, GOOD, sha256=hashlib.sha256(BAD).hexdigest())
    with refused("INVALID_ARGUMENT", "nothing was sealed"):
        local.stream([start, {"chunk": GOOD}])
    with refused("INVALID_ARGUMENT", "start"):
        local.stream([{"chunk": GOOD}])
    with refused("NOT_FOUND"):
        local.write(Session(id="../nope"), GOOD)
    sealed = local.write(session, GOOD, sha256=hashlib.sha256(GOOD).hexdigest().upper())
    assert sealed.state == Session.STATE_SEALED


def test_a_full_disk_is_reported_and_loses_nothing(local):
    local.publish()
    session = local.OpenSession(table="sales")
    limit = (local.daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(*limit, (4 << 20, resource.RLIM_INFINITY))
    with refused("NO_SPACE"):
        local.write(session, *[b"1\n" * (1 << 20)] * 3)
    assert local.write(session, NEWER).state == Session.STATE_SEALED
    assert (local.daemon.published / "sales.csv").read_bytes() == GOOD


def test_an_upload_takes_constant_memory(local):
    def peak_mb():
        status = Path(f"/proc/{local.daemon.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) // 1024

    before = peak_mb()
    session = local.write(local.OpenSession(table="sales"), *[b"1\n" * (1 << 19)] * 400)
    assert session.size_bytes == 400 << 20
    assert peak_mb() - before < 150


def test_ending_twice_is_harmless_but_an_end_is_final(local):
    done, dropped = local.publish(), local.audited("other")
    assert local.Publish(session_id=done.id) == done
    assert local.Rollback(session_id=dropped.id) == local.Rollback(session_id=dropped.id)
    with refused("WRONG_STATE", "already published"):
        local.Rollback(session_id=done.id)
    with refused("WRONG_STATE", "rolled back"):
        local.Publish(session_id=dropped.id)


def test_a_dry_run_leaves_no_trace(local):
    session = local.audited(dry_run=True)
    with refused("WRONG_STATE", "dry run"):
        local.Publish(session_id=session.id)
    local.Rollback(session_id=session.id)
    assert not local.events() and not local.ListSessions().sessions
    assert local.why_not() == "NEVER_STARTED"


def test_a_table_stays_with_its_backend(start_daemon):
    api = Api(start_daemon('[backends.exports]\nkind = "files"\nstaging = "s"\npublish = "p"'))
    early = api.audited(context=MONDAY)
    api.publish(backend="exports")
    assert api.OpenSession(table="sales").backend == "exports"
    with refused("WRONG_BACKEND"):
        api.OpenSession(table="sales", backend="files")
    with refused("WRONG_BACKEND"):
        api.Publish(session_id=early.id)


def test_the_flat_layout_withdraws_the_context_that_it_replaces(start_daemon):
    api = Api(start_daemon('[backends.files]\nlayout = "flat"'))
    api.publish(context=MONDAY)
    revision = api.publish(context=TUESDAY).revision
    assert (api.why_not(context=MONDAY), api.why_not(context=TUESDAY)) == ("REPLACED", None)
    assert [e.revision for e in api.events() if e.kind == Event.KIND_WITHDRAWN] == [revision]


def test_the_periodic_sweep_spares_live_sessions(start_daemon):
    api = Api(start_daemon('[sweep]\nolder_than = "1ms"\ninterval = "100ms"'))
    live = Path(api.OpenSession(table="sales").ref)
    live.write_bytes(GOOD)
    orphan = live.with_name(f"sales.tollkeeper-{'0' * 24}.csv")
    orphan.write_bytes(GOOD)
    eventually(lambda: not orphan.exists())
    assert live.exists()


def test_sessions_and_audits_are_listed_newest_first_in_pages(api):
    ids = [
        api.audited(data=data, context=day).id
        for data, day in [(GOOD, MONDAY), (BAD, MONDAY), (GOOD, TUESDAY)]
    ]
    api.audited("sales2")
    first = api.ListSessions(table="SALES", page_size=2)
    rest = api.ListSessions(table="SALES", page_token=first.next_page_token)
    assert [s.id for s in [*first.sessions, *rest.sessions]] == ids[::-1]
    assert not rest.next_page_token
    assert {s.id for s in api.ListSessions(table="sales", live_only=True).sessions} == {
        ids[0],
        ids[2],
    }
    audits = api.ListAudits(table="sales", context=MONDAY).audits
    assert [(a.session_id, a.report.passed) for a in audits] == [(ids[1], False), (ids[0], True)]
    with refused("INVALID_ARGUMENT", "page token"):
        api.ListSessions(table="other", page_token=first.next_page_token)


def test_history_and_references_come_from_earlier_publishes(api):
    drift = {"drift": {"tolerance_percent": 10, "min_history": 2}}
    known = {"references": {"columns": ["id"], "table": "customers"}}
    api.publish("customers")
    outcomes = []
    for day, data in enumerate([GOOD, GOOD, GOOD, NEWER]):
        session = api.audit(api.sealed(data=data, context={"ds": str(day)}), drift, known)
        outcomes.append([r.Outcome.Name(r.outcome)[8:] for r in session.report.results])
        if session.report.passed:
            api.Publish(session_id=session.id)
    assert outcomes == [["SKIPPED", "PASSED"]] * 2 + [["PASSED", "PASSED"], ["FAILED", "FAILED"]]


def test_a_queue_is_first_come_first_served(api):
    first = api.OpenSession(table="sales", queue=True)
    second, third = (api.OpenSession(table="sales", queue=True) for _ in range(2))
    assert api.OpenSession(table="sales", queue=True, context=MONDAY).state == Session.STATE_OPEN
    assert (first.state, second.state, second.ref) == (Session.STATE_OPEN, Session.STATE_QUEUED, "")
    turn = api.later("AwaitTurn", session_id=third.id)
    api.Rollback(session_id=first.id)
    assert api.AwaitTurn(session_id=third.id, timeout={}).state == Session.STATE_QUEUED
    assert api.AwaitTurn(session_id=second.id).state == Session.STATE_OPEN
    api.Rollback(session_id=second.id)
    assert turn.result().state == Session.STATE_OPEN


def test_queued_appends_lose_no_update(api):
    api.publish(data=b"id\n")
    start = threading.Barrier(6)

    def append(number):
        start.wait()
        session = api.AwaitTurn(session_id=api.OpenSession(table="sales", queue=True).id)
        api.write(session, (api.daemon.published / "sales.csv").read_bytes(), b"%d\n" % number)
        api.Publish(session_id=api.audit(session, NOT_NULL).id)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(append, range(6)))
    assert sorted((api.daemon.published / "sales.csv").read_text().split()) == [*"012345", "id"]


def test_a_group_publishes_in_one_revision_or_not_at_all(api):
    api.AddDependencies(dependencies=[{"upstream": "orders", "downstream": "lines", "policy": 2}])
    api.publish("orders")
    orders, lines = api.audited("orders", NEWER), api.sealed("lines")
    ids = [lines.id, orders.id]
    with refused("WRONG_STATE"):
        api.PublishGroup(session_ids=ids)
    api.audit(lines, NOT_NULL)
    with refused("INVALID_ARGUMENT", "same data"):
        api.PublishGroup(session_ids=[*ids, api.audited("orders").id])
    assert len({session.revision for session in api.PublishGroup(session_ids=ids).sessions}) == 1
    assert (api.why_not("orders"), api.why_not("lines")) == (None, None)

    group = [api.audited("fresh"), api.audited("lines")]
    api.publish("lines", NEWER)
    with refused("CONFLICT"):
        api.PublishGroup(session_ids=[session.id for session in group])
    assert [api.state(session) for session in group] == ["ROLLED_BACK"] * 2
    assert not (api.daemon.published / "fresh.csv").exists()
