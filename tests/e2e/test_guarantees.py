"""Tries to break G1, G2, G4, G5 and G6, on both stores. G3 is in test_crashes.py."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from support.api import (
    BAD,
    GOOD,
    MONDAY,
    NEWER,
    NOT_NULL,
    TUESDAY,
    Api,
    Session,
    reason_of,
    refused,
)
from support.daemon import eventually
from tollkeeper.v1.report_pb2 import CheckResult

SOFT = "ON_FAILURE_CONTINUE"


def published(api, name="sales.csv"):
    return (api.daemon.published / name).read_bytes()


def test_g1_later_writes_by_path_descriptor_and_hard_link_are_ignored(api, tmp_path):
    session = api.OpenSession(table="sales")
    with open(session.ref, "wb", buffering=0) as writer:
        writer.write(GOOD)
        os.link(session.ref, tmp_path / "link")
        api.write(session)
        writer.write(b",1\n")
        assert api.audit(session, NOT_NULL).report.row_count == 2
        (tmp_path / "link").write_bytes(BAD)
        Path(session.ref).write_bytes(BAD)
        with refused("WRONG_STATE", "already sealed"):
            api.write(session, BAD)
        assert b"".join(part.chunk for part in api.ReadSealed(session_id=session.id)) == GOOD
        api.Publish(session_id=session.id)
        writer.write(b",2\n")
    assert published(api) == GOOD


def test_g1_a_slower_upload_cannot_replace_the_sealed_one(api):
    session = api.OpenSession(table="sales")
    audited = threading.Event()

    def slow():
        yield {"start": {"session_id": session.id}}
        yield {"chunk": BAD}
        audited.wait(30)
        yield {"completion": {}}

    with ThreadPoolExecutor() as pool:
        loser = pool.submit(api.stream, slow())
        eventually(lambda: any(p.is_file() for p in (api.daemon.home / "staging").rglob("*")))
        api.write(session, GOOD)
        api.audit(session, NOT_NULL)
        audited.set()
        with refused("WRONG_STATE"):
            loser.result()
    api.Publish(session_id=session.id)
    assert published(api) == GOOD


def test_g2_failed_data_leaves_production_and_its_signal_alone(api):
    revision = api.publish().revision
    session = api.audited(data=BAD)
    assert session.rollback_reason == Session.ROLLBACK_REASON_AUDIT_FAILED
    assert session.report.results[0].samples[0].line == 3
    with refused("WRONG_STATE", "its audit failed"):
        api.Publish(session_id=session.id)
    assert published(api) == GOOD
    assert api.GetSignal(table="sales").revision == revision
    assert not [path for path in (api.daemon.home / "staging").rglob("*") if path.is_file()]


def test_g2_a_soft_failure_stays_degraded_whatever_is_audited_next(api):
    session = api.sealed(data=BAD)
    api.audit(session, {**NOT_NULL, "name": "ids"}, on_failure=SOFT)
    api.audit(session, {"row_count": {"min": 1}, "name": "ids"})
    api.audit(session, reported=[{"name": "ids", "outcome": "OUTCOME_PASSED"}])
    assert not api.audit(session, unchecked=True).report.passed
    api.Publish(session_id=session.id)
    assert api.why_not() == "DEGRADED"
    assert api.why_not(accept_degraded=True) is None
    assert api.GetSignal(table="sales").failed_checks == ["ids"]


def test_g2_a_reader_sees_one_whole_version_or_another(api):
    versions = [b"id\n" + f"{n}\n".encode() * 100_000 for n in range(5)]
    api.publish(data=versions[0])
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(lambda: [api.publish(data=data) for data in versions[1:]])
        while not writer.done():
            assert published(api) in versions
        writer.result()
    assert published(api) == versions[-1]


def test_g4_of_racing_publishers_exactly_one_wins(api):
    sessions = [api.audited(data=f"id\n{n}\n".encode()) for n in range(8)]
    calls = [api.later("Publish", session_id=session.id) for session in sessions]
    (winner,) = [n for n, call in enumerate(calls) if call.exception() is None]
    assert {reason_of(call) for call in calls if call.exception()} == {"CONFLICT"}
    assert published(api) == f"id\n{winner}\n".encode()
    assert api.GetSignal(table="sales").session_id == sessions[winner].id


def test_g4_targets_conflict_whatever_their_spelling_but_partitions_do_not(api):
    late = api.audited("SALES", NEWER, context=MONDAY)
    other_day = api.audited("Sales", NEWER, context=TUESDAY)
    api.publish("sales", context=MONDAY)
    for _ in range(2):
        with refused("CONFLICT", "changed while this session was open"):
            api.Publish(session_id=late.id)
    api.Publish(session_id=other_day.id)
    assert os.listdir(api.daemon.published) == ["SALES"]


def test_g4_a_context_given_at_the_audit_conflicts_too(api):
    late, lucky = api.sealed(), api.sealed(data=NEWER)
    api.publish(context=MONDAY)
    api.audit(late, NOT_NULL, context=MONDAY)
    api.audit(lucky, NOT_NULL, context=TUESDAY)
    with refused("INVALID_ARGUMENT", "can no longer change"):
        api.audit(lucky, NOT_NULL, context=MONDAY)
    with refused("CONFLICT"):
        api.Publish(session_id=late.id)
    api.Publish(session_id=lucky.id)
    assert published(api, "sales/ds=2026-01-13/data.csv") == NEWER
    assert api.why_not() == "NEVER_STARTED"


@pytest.mark.parametrize(
    ("data", "check"),
    [
        (GOOD, {"not_null": {"column": "absent"}}),
        (GOOD, {"condition": {"sql": "amount >"}}),
        (GOOD, {"condition": {"sql": "amount >"}, "severity": "SEVERITY_WARN"}),
        (b'id,note\n1,"open\n', NOT_NULL),
    ],
)
def test_g5_a_check_that_cannot_run_stops_even_a_soft_audit(api, data, check):
    session = api.audit(api.sealed(data=data), check, on_failure=SOFT)
    assert session.report.results[0].outcome == CheckResult.OUTCOME_ERROR
    assert session.state == Session.STATE_ROLLED_BACK


def test_g5_no_checks_is_no_pass(api):
    session = api.sealed()
    with refused("NO_CHECKS"):
        api.audit(session)
    with refused("INVALID_ARGUMENT", "outcome"):
        api.audit(session, reported=[{"name": "mine"}])
    with refused("WRONG_STATE", "audit"):
        api.Publish(session_id=session.id)
    api.audit(session, unchecked=True)
    api.Publish(session_id=session.id)
    assert api.GetSignal(table="sales").audit.unchecked


def test_g5_an_audit_that_was_cut_short_voids_the_one_before(api):
    session = api.audited()
    api.daemon.restart("audit.before_checks=error")
    with refused("BACKEND_UNAVAILABLE"):
        api.audit(session, {"row_count": {"min": 100}})
    with refused("WRONG_STATE", "audit"):
        api.Publish(session_id=session.id)
    assert api.audit(session, NOT_NULL).state == Session.STATE_AUDITED


def test_g6_each_step_repeats_its_first_answer_across_a_restart(api):
    def run():
        session = api.OpenSession(table="sales", context={"a": "1", "b": "2"}, request_id="open")
        return [
            session,
            api.write(session, GOOD, request_id="write"),
            api.audit(session, NOT_NULL, request_id="audit"),
            api.Publish(session_id=session.id, request_id="publish"),
            api.EmitSignal(table="other", request_id="emit"),
            api.WithdrawSignal(table="other", request_id="withdraw"),
        ]

    first, events = run(), api.events()
    api.daemon.restart()
    assert run() == first
    assert api.events() == events


def test_g6_the_same_id_with_another_body_is_refused(api):
    session = api.OpenSession(table="sales", request_id="open")
    api.write(session, GOOD, request_id="write")
    assert api.write(session, GOOD[:3], GOOD[3:], request_id="write").size_bytes == len(GOOD)
    for call in (
        lambda: api.OpenSession(table="other", request_id="open"),
        lambda: api.EmitSignal(table="sales", request_id="open"),
        lambda: api.write(session, BAD, request_id="write"),
    ):
        with refused("REQUEST_ID_REUSED"):
            call()


def test_g6_simultaneous_and_unanswered_requests_open_one_session(api):
    api.daemon.restart("store.lose_commit_reply=error")
    with refused("STORE_UNAVAILABLE"):
        api.OpenSession(table="lost", request_id="lost")
    assert api.write(api.OpenSession(table="lost", request_id="lost"), GOOD).size_bytes
    calls = [api.later("OpenSession", table="sales", request_id="same") for _ in range(8)]
    assert len({call.result().id for call in calls}) == 1
    assert len(api.ListSessions().sessions) == 2


def test_g6_a_run_key_supersedes_a_dead_attempt_and_never_publishes_twice(api):
    dead = api.audited(run_key="job")
    done = api.publish(data=NEWER, run_key="job")
    assert api.GetSession(session_id=dead.id).rollback_reason == Session.ROLLBACK_REASON_SUPERSEDED
    assert api.OpenSession(table="sales", run_key="job") == done
    assert api.OpenSession(table="sales", run_key="job", context=MONDAY).state == Session.STATE_OPEN
    with pytest.raises(grpc.RpcError):
        api.Publish(session_id=dead.id)
    assert published(api) == NEWER


@pytest.mark.parametrize(
    ("rows", "check"),
    [
        (0, {"row_count": {"min": 1000}}),
        (1000, {"metric": {"sql": "SELECT 99", "bounds": {"max": 1}}}),
        (1000, {"schema": {"columns": [{"name": "absent"}]}}),
    ],
)
def test_g5_a_percentage_excuses_only_rows(daemon, rows, check):
    api = Api(daemon)
    session = api.sealed(data=b"id\n" + b"1\n" * rows)
    report = api.audit(session, {**check, "threshold": {"percent": 5}}).report
    assert report.results[0].outcome == CheckResult.OUTCOME_FAILED


def test_g5_a_namesake_cannot_feed_a_contracts_history(daemon):
    api = Api(daemon)
    drift = {"null_rate_column": "id", "tolerance_percent": 5, "window": 1, "min_history": 1}
    required = {"name": "nulls", "drift": drift}
    namesake = {"name": "nulls", "metric": {"sql": "SELECT 50", "bounds": {"max": 100}}}
    api.ApplyContracts(contracts=[{"table": "sales", "checks": [required]}])
    api.Publish(session_id=api.audit(api.sealed(), required, namesake).id)
    assert api.audit(api.sealed(data=BAD)).state == Session.STATE_ROLLED_BACK


def test_g5_passes_do_not_outlive_another_writer_in_place(start_daemon):
    api = Api(start_daemon('[backends.direct]\nkind = "passthrough"'))
    session = api.write(api.OpenSession(table="sales", backend="direct"))
    api.audit(session, reported=[{"name": "ids", "outcome": "OUTCOME_PASSED"}])
    api.Rollback(session_id=api.OpenSession(table="sales", backend="direct").id)
    with refused("AUDIT_OUTDATED"):
        api.Publish(session_id=session.id)
    api.Publish(session_id=api.audit(session, unchecked=True).id)
    audit = api.GetSignal(table="sales").audit
    assert (audit.passed, audit.unchecked) == (0, True)
