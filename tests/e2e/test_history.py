"""A table's versions, and going back to one under the guarantees of a publish."""

import gzip
import os
import signal
from pathlib import Path

import grpc
import pytest
from support.api import BAD, GOOD, MONDAY, NEWER, NOT_NULL, TUESDAY, Api, Session, Signal, refused
from support.daemon import eventually
from support.history import PARTS, pin, publish_folder, read, rows, sha256, state_of


def production(api, name="sales.csv"):
    return (api.daemon.published / name).read_bytes()


def versions(api, **fields):
    return list(api.ListVersions(table="sales", **fields).versions)


def test_history_lists_each_publish_with_its_verdict_newest_first(api):
    first = api.publish()
    api.audit(api.sealed(data=BAD), NOT_NULL)
    soft = api.audit(api.sealed(data=BAD), NOT_NULL, on_failure="ON_FAILURE_CONTINUE")
    api.Publish(session_id=soft.id)
    dated = api.publish(data=NEWER, context=MONDAY)

    found = versions(api)
    assert [v.version for v in found] == [dated.id, soft.id, first.id]
    assert [v.audit.row_count for v in found] == [1, 2, 2]
    assert [v.status == Signal.STATUS_READY for v in found] == [True, False, True]
    assert found[1].failed_checks == ["not_null(id)"]
    assert [v.version for v in versions(api, context=MONDAY)] == [dated.id]


def test_a_revert_is_a_new_event_that_wakes_waiters_and_makes_dependants_stale(api):
    good = api.publish(metadata={"job": "nightly"})
    bad = api.publish(data=NEWER)
    api.AddDependencies(dependencies=[{"upstream": "sales", "downstream": "report"}])
    api.EmitSignal(table="report")
    waiter = api.wait("sales", requirement={"after_revision": bad.revision})

    reverted = api.Revert(table="sales")
    assert (reverted.state, reverted.reverted_to) == (Session.STATE_PUBLISHED, good.id)
    assert production(api) == GOOD
    [woken] = waiter.result().signals
    assert (woken.origin, woken.session_id) == (Signal.ORIGIN_REVERTED, reverted.id)
    assert (woken.audit.row_count, dict(woken.metadata)) == (2, {"job": "nightly"})
    assert api.GetSignal(table="report").stale
    assert [v.reverted_to for v in versions(api)] == [good.id, "", ""]
    assert not list((api.daemon.home / "staging").iterdir())


def test_a_repeated_revert_goes_back_once(api):
    for number in range(3):
        api.publish(data=rows(number))
    first = api.Revert(table="sales", request_id="once")
    assert api.Revert(table="sales", request_id="once").id == first.id
    assert (production(api), len(versions(api))) == (rows(1), 4)
    with refused("REQUEST_ID_REUSED"):
        api.Revert(table="sales", version=first.id, request_id="once")


def test_a_revert_brings_back_the_format_the_parts_and_the_verdict(api):
    folder = publish_folder(api)
    packed = gzip.compress(BAD)
    soft = api.audit(api.sealed(data=packed), NOT_NULL, on_failure="ON_FAILURE_CONTINUE")
    api.Publish(session_id=soft.id)

    api.Revert(table="sales", version=folder.id)
    assert {p.name: p.read_bytes() for p in (api.daemon.published / "sales.csv").iterdir()} == PARTS
    api.Revert(table="sales", version=soft.id)
    assert os.listdir(api.daemon.published) == ["sales.csv.gz"]
    assert production(api, "sales.csv.gz") == packed
    assert api.why_not() == "DEGRADED"


def test_a_revert_touches_only_its_partition(api):
    api.publish(context=MONDAY)
    api.publish(data=NEWER, context=MONDAY)
    tuesday = api.publish(data=NEWER, context=TUESDAY)
    with refused("NOT_FOUND", "has not been published"):
        api.Revert(table="sales")
    with refused("NOT_FOUND", "no earlier version"):
        api.Revert(table="sales", context=TUESDAY)
    with refused("NOT_FOUND", "has no version"):
        api.Revert(table="sales", context=MONDAY, version=tuesday.id)

    api.Revert(table="sales", context=MONDAY)
    assert production(api, "sales/ds=2026-01-12/data.csv") == GOOD
    assert api.GetSignal(table="sales", context=TUESDAY).revision == tuesday.revision


def test_a_revert_withdraws_the_context_whose_data_it_removed(start_daemon):
    api = Api(start_daemon('backends.files.layout = "flat"'))
    api.publish(context=MONDAY)
    api.publish(data=NEWER, context=TUESDAY)
    with refused("WRONG_STATE", "later publishes"):
        api.Revert(table="sales", context=MONDAY)
    api.Revert(table="sales", context=TUESDAY)
    assert production(api) == GOOD
    assert [api.why_not(context=day) for day in (MONDAY, TUESDAY)] == [None, "REPLACED"]
    assert read(api, current={"table": "sales"}) == {"": GOOD}
    with refused("WRONG_STATE", "not ready"):
        pin(api, context=TUESDAY)
    with refused("NOT_FOUND"):
        pin(api, context={"ds": "never"})


def test_a_revert_must_pass_a_contract_that_came_since(api):
    short, long = api.publish(data=NEWER), api.publish()
    current = api.publish(data=GOOD + b"3,30\n")
    api.ApplyContracts(contracts=[{"table": "sales", "checks": [{"row_count": {"min": 2}}]}])

    stopped = api.Revert(table="sales", version=short.id)
    assert stopped.rollback_reason == Session.ROLLBACK_REASON_AUDIT_FAILED
    assert api.GetSignal(table="sales").session_id == current.id
    assert api.Revert(table="sales", version=long.id).state == Session.STATE_PUBLISHED
    assert api.GetSignal(table="sales").audit.contract_version == 1


def test_a_revert_and_a_writer_cannot_both_win(api):
    api.publish()
    api.publish(data=NEWER)
    writer = api.audited(data=rows(7))
    api.Revert(table="sales")
    with refused("CONFLICT"):
        api.Publish(session_id=writer.id)

    api.daemon.restart("revert.after_seal=error")
    with refused("BACKEND_UNAVAILABLE"):
        api.Revert(table="sales", request_id="late")
    api.publish(data=rows(8))
    with refused("CONFLICT"):
        api.Revert(table="sales", request_id="late")
    assert production(api) == rows(8)


@pytest.mark.parametrize(
    "failpoint",
    ["revert.after_seal", "publish.after_intent", "files.after_rename", "publish.after_commit"],
)
def test_a_revert_that_is_killed_and_repeated_happens_once(daemon, failpoint):
    api = Api(daemon)
    for number in range(3):
        api.publish(data=rows(number))
    daemon.restart(f"{failpoint}=kill")
    with pytest.raises(grpc.RpcError):
        api.Revert(table="sales", request_id="once")
    assert daemon.process.wait(10) == -signal.SIGKILL
    daemon.restart()
    session = api.Revert(table="sales", request_id="once")
    assert (production(api), len(versions(api))) == (rows(1), 4)
    assert api.GetSignal(table="sales").session_id == session.id


def test_a_backend_that_keeps_no_versions_refuses_and_leaves_the_signal(start_daemon):
    api = Api(start_daemon('backends.dw.kind = "passthrough"'))
    for _ in range(2):
        session = api.write(api.OpenSession(table="sales", backend="dw"))
        api.Publish(session_id=api.audit(session, unchecked=True).id)
    with refused("UNSUPPORTED", "keeps no earlier versions"):
        api.Revert(table="sales")
    assert api.why_not() is None


def test_each_target_retains_its_own_versions_past_the_length_of_the_history(start_daemon):
    api = Api(start_daemon("archive.keep = 2"))

    def publish(data, context):
        session = api.audit(api.sealed(data=data, context=context), unchecked=True)
        return api.Publish(session_id=session.id)

    oldest, older, _ = (publish(rows(number), MONDAY) for number in range(3))
    assert [bool(v.archive_id) for v in versions(api)] == [True, True, False]
    api.CollectGarbage()
    with refused("NOT_FOUND", "keeps no copy"):
        api.Revert(table="sales", version=oldest.id)

    for _ in range(400):
        publish(GOOD, TUESDAY)
    assert len(versions(api, page_size=1000)) == 402
    api.CollectGarbage()
    assert api.Revert(table="sales", context=MONDAY).reverted_to == older.id
    assert len(versions(api, context=MONDAY)) == 3


def test_editing_a_published_file_in_place_leaves_the_archive_whole(api):
    session = api.OpenSession(table="sales")
    Path(session.ref).write_bytes(GOOD)
    api.Publish(session_id=api.audit(api.write(session), NOT_NULL).id)
    with (api.daemon.published / "sales.csv").open("r+b") as file:
        file.write(b"XX")
    assert api.VerifyArchive().intact
    api.Revert(table="sales", version=session.id)
    assert production(api) == GOOD


def test_a_folder_written_at_the_ref_is_archived_under_its_true_hashes(daemon):
    api = Api(daemon)
    session = api.OpenSession(table="sales")
    Path(session.ref).mkdir()
    for name, data in PARTS.items():
        Path(session.ref, name).write_bytes(data)
    api.Publish(session_id=api.audit(api.write(session), NOT_NULL).id)
    publish_folder(api)
    assert len({version.archive_id for version in versions(api)}) == 1
    assert read(api, current={"table": "sales"}) == PARTS


def test_a_pin_holds_its_version_while_the_table_moves_on(api):
    first = api.publish()
    held = pin(api)
    assert (held.version, state_of(api, held)) == (first.id, "CURRENT")
    assert pin(api) == held
    api.publish(data=NEWER)
    assert state_of(api, held) == "BEHIND"
    assert read(api, pin=held) == {"": GOOD}
    assert read(api, current={"table": "sales"}) == {"": NEWER}
    assert pin(api, version=first.id) == held

    assert list(api.ListPins(project="model").pins) == [held]
    assert not api.ListPins(project="other").pins
    for _ in range(2):
        assert api.DeletePin(table="sales", pin_id=held.id, request_id="once") == held
    with refused("NOT_FOUND"):
        api.DeletePin(table="sales", pin_id=held.id)


def test_withdrawn_data_is_neither_pinned_nor_served_as_current(api):
    session = api.publish()
    api.WithdrawSignal(table="sales", details="prices are wrong")
    with refused("WRONG_STATE", "prices are wrong"):
        pin(api)
    with refused("WRONG_STATE"):
        read(api, current={"table": "sales"})
    assert state_of(api, pin(api, version=session.id)) == "BEHIND"


def test_a_pin_cannot_name_another_tables_data_or_a_path(api):
    api.publish("secrets")
    forged = pin(api, "secrets")
    forged.read.table = "sales"
    with refused("INVALID_ARGUMENT", "edited"):
        read(api, pin=forged)
    forged.id = ""
    with refused("INVALID_ARGUMENT", "other data"):
        read(api, pin=forged)
    forged.archive_id = "../" * 20 + "etc/"
    with refused("INVALID_ARGUMENT", "malformed"):
        read(api, pin=forged)


def test_with_no_retention_only_a_pin_makes_a_copy(start_daemon):
    api = Api(start_daemon("archive.keep = 0"))
    api.publish(data=NEWER)
    assert not api.publish().warnings
    assert read(api, current={"table": "sales"}) == {"": GOOD}
    assert not (api.daemon.home / "archive").exists()
    with refused("NOT_FOUND", "keeps no copy"):
        api.Revert(table="sales")
    held = pin(api)
    api.publish(data=NEWER)
    assert (read(api, pin=held), state_of(api, held)) == ({"": GOOD}, "BEHIND")


def test_garbage_is_collected_unasked_and_a_retired_table_leaves_none(start_daemon):
    api = Api(start_daemon('archive.gc_interval = "100ms"'))
    for number in range(5):
        api.publish(data=rows(number))
    eventually(lambda: api.VerifyArchive().object_count == 6)
    api.RetireTable(table="sales")
    eventually(lambda: api.VerifyArchive().object_count == 0)


def test_reverts_do_not_push_out_the_version_that_is_needed_next(api):
    good, _, _ = (api.publish(data=rows(number)) for number in range(3))
    for _ in range(6):
        api.Revert(table="sales")
        api.CollectGarbage()
    api.Revert(table="sales", version=good.id)
    assert production(api) == rows(0)


def test_a_version_past_retention_can_be_named_while_a_pin_keeps_its_copy(api):
    first = api.publish()
    held = pin(api)
    for number in range(4):
        api.publish(data=rows(number))
    api.CollectGarbage()
    assert pin(api, version=first.id) == held
    api.Revert(table="sales", version=first.id)
    assert production(api) == GOOD


def test_a_withdrawn_version_comes_back_only_by_name(api):
    wrong = api.publish()
    api.WithdrawSignal(table="sales")
    api.publish(data=NEWER)
    assert [version.withdrawn for version in versions(api)] == [False, True]
    with refused("WRONG_STATE", "was withdrawn"):
        api.Revert(table="sales")
    assert api.Revert(table="sales", version=wrong.id).state == Session.STATE_PUBLISHED


def test_data_that_was_mended_by_hand_is_the_current_data(api):
    api.publish()
    api.WithdrawSignal(table="sales")
    (api.daemon.published / "sales.csv").write_bytes(NEWER)
    api.EmitSignal(table="sales")
    assert read(api, current={"table": "sales"}) == read(api, pin=pin(api)) == {"": NEWER}


def test_degraded_data_is_pinned_only_by_name(api):
    soft = api.audit(api.sealed(data=BAD), NOT_NULL, on_failure="ON_FAILURE_CONTINUE")
    api.Publish(session_id=soft.id)
    for call in (lambda: pin(api), lambda: read(api, current={"table": "sales"})):
        with refused("WRONG_STATE", "not_null(id)"):
            call()
    assert read(api, pin=pin(api, version=soft.id)) == {"": BAD}


def test_a_repeated_pin_is_the_first_one_though_the_table_has_moved(api):
    api.publish()
    first = pin(api, request_id="once")
    newer = api.publish(data=NEWER)
    assert pin(api, request_id="once") == first
    first.version = newer.id
    with refused("INVALID_ARGUMENT", "edited"):
        api.CheckPin(pin=first)


def test_a_pin_is_held_by_its_root_and_not_by_being_listed(api):
    api.publish()
    held = pin(api)
    assert api.CheckPin(pin=held).held
    (api.daemon.home / f"archive/roots/pin-{held.id}").unlink()
    assert not api.CheckPin(pin=held).held
    assert api.CheckPin(pin=pin(api)).held


def test_publishing_the_same_data_mends_a_rotten_object(api):
    api.publish()
    [kept] = (api.daemon.home / "archive").rglob(sha256(GOOD))
    kept.chmod(0o644)
    kept.write_bytes(GOOD.replace(b"0", b"9"))
    api.publish()
    assert api.VerifyArchive().intact


def test_objects_that_a_sync_has_just_brought_are_not_collected(start_daemon):
    api = Api(start_daemon('archive.gc_interval = "2s"'))
    old, new = (api.daemon.home / f"archive/objects/aa/{'aa' + digit * 62}" for digit in "01")
    old.parent.mkdir(parents=True)
    old.touch()
    # It keeps arriving, with the age that it had at its source.
    new.touch()
    eventually(lambda: os.utime(new, (0, 0)) or not old.exists())
    assert new.exists()
