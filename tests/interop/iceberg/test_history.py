"""Reverts and pins, as PyIceberg sees them."""

import signal
from datetime import UTC, datetime

import pytest
from interop.iceberg.lake import ids
from pyiceberg.types import LongType, StringType
from support.api import MONDAY, TUESDAY, Api, Session, refused
from support.daemon import eventually
from tollkeeper.v1.history_pb2 import Pin
from tollkeeper.v1.history_service_pb2 import CheckPinResponse


def publish(lake, name, rows, *flags):
    """Appends the rows, and returns their snapshot's id."""
    lake.stage(name, rows, *flags).passed()("publish").expect(0)
    return lake.load(name).current_snapshot().snapshot_id


def expire(lake, name):
    lake.load(name).maintenance.expire_snapshots().older_than(datetime.now(UTC)).commit()


def test_a_revert_moves_main_back_and_withdraws_what_came_later(lake):
    api, name = Api(lake.daemon), lake.create()
    first = publish(lake, name, ids(1), "--ctx", "ds=2026-01-12")
    second = publish(lake, name, ids(2), "--ctx", "ds=2026-01-13")

    session = api.Revert(table=name, version=str(first))
    assert (session.state, session.published_ref) == (Session.STATE_PUBLISHED, str(first))
    assert lake.published(name) == [1]
    assert {ref: at.snapshot_id for ref, at in lake.load(name).refs().items()} == {"main": first}
    assert api.why_not(name, MONDAY) is None
    assert api.why_not(name, TUESDAY) is not None

    publish(lake, name, ids(3), "--ctx", "ds=2026-01-14")
    assert lake.published(name) == [1, 3]
    api.Revert(table=name, version=str(second))
    assert lake.published(name) == [1, 2]
    assert api.why_not(name, {"ds": "2026-01-14"}) is not None


def test_a_revert_is_audited_whole_under_a_new_contract(local):
    api, name = Api(local.daemon), local.create()
    for value in (1, 2, 3):
        publish(local, name, ids(value))
    with local.load(name).update_schema() as schema:
        schema.add_column("note", StringType())

    api.ApplyContracts(contracts=[{"table": name, "checks": [{"condition": {"sql": "id > 1"}}]}])
    assert api.Revert(table=name).state == Session.STATE_ROLLED_BACK
    assert local.published(name) == [1, 2, 3]
    api.ApplyContracts(contracts=[{"table": name, "checks": [{"condition": {"sql": "id < 3"}}]}])
    session = api.Revert(table=name)
    assert (session.state, session.report.row_count) == (Session.STATE_PUBLISHED, 2)
    assert "schema has changed" in "".join(session.warnings)
    assert local.published(name) == [1, 2]


def test_a_version_that_is_gone_is_refused(local):
    api, name = Api(local.daemon), local.create()
    publish(local, name, ids(1))
    second = publish(local, name, ids(2))
    expire(local, name)
    with refused("NOT_FOUND", "expired"):
        api.Revert(table=name)
    assert (local.published(name), list(local.load(name).refs())) == ([1, 2], ["main"])
    assert api.why_not(name) is None

    local.catalog.drop_table(name)
    local.catalog.create_table(name, ids(0).schema)
    publish(local, name, ids(7))
    with refused("NOT_FOUND", "replaced"):
        api.Revert(table=name, version=str(second))
    assert local.published(name) == [7]


@pytest.mark.parametrize("built_on", [False, True])
@pytest.mark.parametrize("step, lands", [("before_commit", False), ("after_commit", True)])
def test_a_killed_revert_is_settled_as_it_happened(local, step, lands, built_on):
    api, name = Api(local.daemon), local.create()
    first, second = publish(local, name, ids(1)), publish(local, name, ids(2))
    local.daemon.restart(f"iceberg.{step}=kill")
    with refused("UNAVAILABLE"):
        api.Revert(table=name)
    assert local.daemon.process.wait(30) == -signal.SIGKILL
    if built_on:
        local.load(name).append(ids(9))
    local.daemon.restart()

    ended = Session.STATE_PUBLISHED, Session.STATE_ROLLED_BACK
    eventually(lambda: all(s.state in ended for s in api.ListSessions(table=name).sessions))
    eventually(lambda: list(local.load(name).refs()) == ["main"])
    assert local.published(name) == ([1] if lands else [1, 2]) + [9] * built_on
    versions = [int(v.version) for v in api.ListVersions(table=name).versions]
    assert versions == [first] * lands + [second, first]


def test_a_pin_keeps_its_snapshot_through_expiry_and_sweeps(lake):
    api, name = Api(lake.daemon), lake.create()
    first = publish(lake, name, ids(1))
    pin = api.CreatePin(read={"table": name}, project="p")
    assert (pin.kind, pin.version, pin.archive_id) == (Pin.KIND_TAG, str(first), "")
    assert api.CreatePin(read={"table": name}, project="p").id == pin.id
    assert api.CheckPin(pin=pin).state == CheckPinResponse.STATE_CURRENT
    assert api.CheckPin(pin=pin).held
    other = api.CreatePin(read={"table": name.upper()}, project="q")
    api.DeletePin(table=name.upper(), pin_id=other.id)

    second = publish(lake, name, ids(2))
    publish(lake, name, ids(3))
    lake.open(name)("rollback").expect(0)
    api.Sweep(backend="lake", older_than={"nanos": 1})
    expire(lake, name)
    table = lake.load(name)
    assert table.snapshot_by_id(second) is None
    assert table.refs()[pin.tag].max_ref_age_ms == 2**63 - 1
    assert table.scan().use_ref(pin.tag).to_arrow()["id"].to_pylist() == [1]
    assert api.CheckPin(pin=pin).state == CheckPinResponse.STATE_BEHIND
    with refused("NOT_FOUND", "expired"):
        api.CreatePin(read={"table": name}, version=str(second), project="p")

    api.DeletePin(table=name, pin_id=pin.id)
    assert list(lake.load(name).refs()) == ["main"]
    assert not api.CheckPin(pin=pin).held
    expire(lake, name)
    assert api.CheckPin(pin=pin).state == CheckPinResponse.STATE_BROKEN


def test_reverting_again_spares_the_contexts_whose_rows_stay(local):
    api, name = Api(local.daemon), local.create()
    days = [{"ds": str(day)} for day in (1, 2, 3)]
    for day in (1, 2, 3):
        publish(local, name, ids(day), "--ctx", f"ds={day}")
    for rows in ([1, 2], [1, 2, 3]) * 2:
        api.Revert(table=name)
        assert local.published(name) == rows
        assert [int(day["ds"]) for day in days if api.why_not(name, day) is None] == rows


def test_an_audit_does_not_vouch_for_a_column_that_was_replaced_since(local):
    api, name = Api(local.daemon), local.create()
    with local.load(name).update_schema() as schema:
        schema.add_column("amount", StringType())
    publish(local, name, ids(1))
    with local.load(name).update_schema() as schema:
        schema.delete_column("amount")
    with local.load(name).update_schema() as schema:
        schema.add_column("amount", LongType())
    publish(local, name, ids(2))
    with refused("UNSUPPORTED", "no longer holds"):
        api.Revert(table=name)

    for column, state in [("amount", Session.STATE_ROLLED_BACK), ("id", Session.STATE_PUBLISHED)]:
        assert local.published(name) == [1, 2]
        api.ApplyContracts(
            contracts=[{"table": name, "checks": [{"not_null": {"column": column}}]}]
        )
        assert api.Revert(table=name).state == state


def test_a_snapshot_that_was_never_published_cannot_be_pinned(local):
    api, name = Api(local.daemon), local.create()
    publish(local, name, ids(1))
    local.stage(name, ids(2)).passed()
    [staged] = api.ListSessions(table=name, live_only=True).sessions
    with refused("NOT_FOUND", "never published"):
        api.CreatePin(read={"table": name}, version=staged.sealed_ref)
