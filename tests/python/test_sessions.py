"""Write, audit and publish, against the real daemon."""

import gc
import gzip
import io
import os
import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import pytest
from support.daemon import eventually
from tollkeeper import (
    AuditFailedError,
    BaseCheck,
    CheckResult,
    ConflictError,
    NullCheck,
    RowCountCheck,
    Tollkeeper,
    api,
    errors,
)

GOOD = "id,name\n1,Zoë\n2,Bo\n"
BAD = "id,name\n1,Zoë\n,Bo\n"


def writes(text):
    return lambda ref: Path(ref).write_text(text)


def stored(tk, session_id):
    return tk.call(api.GetSessionRequest(session_id=session_id))


class Custom(BaseCheck):
    def __init__(self, body):
        self.body = body

    def run(self, version_ref, *, conn=None):
        return self.body(version_ref, conn)


def verdict(name, passed, **more):
    return Custom(lambda *_: CheckResult(name, passed, **more))


def test_a_passing_session_publishes_and_signals(tk, daemon):
    with tk.table("sales", execution_ctx={"ds": date(2026, 1, 15)}) as session:
        assert not session.report.passed
        session.write(writes(GOOD)).audit([NullCheck("id"), RowCountCheck(min_rows=2)]).publish()
    assert (daemon.published / "sales/ds=2026-01-15/data.csv").read_text() == GOOD
    assert (session.state, session.report.passed, session.report.row_count) == (
        "published",
        True,
        2,
    )
    assert tk.signals.check("sales", {"ds": "2026-01-15"}).published_ref == session.published_ref


def test_a_hard_failure_rolls_back_whatever_on_notify_does(tk, daemon):
    heard = []

    def notify(table, ref, failed):
        heard.append((table, ref, [result.violations for result in failed]))
        raise OSError("the pager is down")

    session = tk.table("sales").write(writes(BAD))
    with pytest.raises(AuditFailedError, match="sales failed its audit") as raised:
        session.audit([NullCheck("id"), NullCheck("name")], on_notify=notify)
    assert heard == [("sales", session.ref, [1])]
    assert session.report.failed == raised.value.failed
    assert raised.value.failed[0].samples[0].line == 3
    assert pickle.loads(pickle.dumps(raised.value)).failed == raised.value.failed
    assert not Path(session.ref).exists() and not (daemon.published / "sales.csv").exists()
    with pytest.raises(errors.WrongStateError):
        session.publish()


def test_a_soft_failure_notifies_and_publishes_as_degraded(tk):
    heard = []
    session = tk.table("sales").write(writes(BAD))
    session.audit([NullCheck("id")], on_failure="continue", on_notify=lambda *a: heard.append(a))
    assert not session.publish().report.passed and len(heard) == 1
    assert tk.signals.check("sales") is None
    assert tk.signals.check("sales", accept_degraded=True).status == "degraded"


def test_leaving_the_block_unpublished_rolls_back(tk):
    with tk.table("sales") as session:
        session.write(writes(GOOD)).audit([NullCheck("id")])
    assert stored(tk, session.id).rollback_reason == api.Session.ROLLBACK_REASON_REQUESTED
    assert session.rollback().state == "rolled_back"


def test_an_exception_in_the_writer_rolls_back_and_is_raised(tk):
    def writer(ref):
        raise OSError("bad name \udcff" + "é" * 9000)

    with pytest.raises(OSError, match="bad name"):
        tk.table("sales").write(writer)
    status = tk.signals.status("sales")
    assert status.reason == "writer_died" and "OSError: bad name" in status.explanation


def test_a_dropped_session_rolls_back(tk):
    session_id = tk.table("sales").id
    gc.collect()
    eventually(lambda: stored(tk, session_id).state == api.Session.STATE_ROLLED_BACK)


def test_a_session_left_at_exit_rolls_back(tk, daemon, script):
    text = "import sys, tollkeeper; s = tollkeeper.Tollkeeper(sys.argv[1]).table('t'); print(s.id)"
    assert stored(tk, script(text, daemon.address)).state == api.Session.STATE_ROLLED_BACK


def test_the_lease_is_renewed_until_it_is_released(tk):
    kept, released = tk.table("kept", lease="1500ms"), tk.table("released", lease=2)
    released.release()
    eventually(lambda: stored(tk, released.id).state == api.Session.STATE_ROLLED_BACK)
    assert kept.upload(GOOD.encode()).audit([NullCheck("id")]).publish().state == "published"


def test_another_client_takes_over_a_released_session(tk, daemon):
    with tk.table("sales") as first:
        first.write(writes(GOOD)).release("1h")
    Tollkeeper(daemon.address).attach(first.id).audit([NullCheck("id")]).publish()
    assert tk.signals.check("sales")


def test_writes_after_the_audit_are_refused_or_ignored(tk):
    session = tk.table("sales").write(writes(GOOD)).audit([NullCheck("id")])
    with pytest.raises(errors.WrongStateError):
        session.write(writes(BAD))
    writes(BAD)(session.ref)
    assert Path(session.publish().published_ref).read_text() == GOOD


def test_mistakes_raise_typed_errors(tk):
    with pytest.raises(errors.InvalidNameError):
        tk.table("../etc")
    with pytest.raises(errors.InvalidNameError, match="ds is None"):
        tk.table("sales", {"ds": None})
    with pytest.raises(errors.NotFoundError):
        tk.table("sales", backend="nowhere")
    with tk.table("sales") as session:
        with pytest.raises(errors.NothingWrittenError):
            session.audit([NullCheck("id")])
        session.write(writes(GOOD))
        with pytest.raises(ValueError, match="stop, continue"):
            session.audit([NullCheck("id")], on_failure="contniue")
        with pytest.raises(errors.NoChecksError) as raised:
            session.audit([])
        assert raised.value.reason == "NO_CHECKS" and raised.value.hint
        with pytest.raises(errors.WrongStateError):
            session.publish()
        assert session.audit(unchecked=True).publish().report.unchecked


def test_the_context_may_come_with_the_audit(tk):
    tk.table("t").write(writes(GOOD)).audit([NullCheck("id")], execution_ctx={"hour": 3}).publish()
    assert tk.signals.check("t", {"hour": "3"})


def test_the_second_of_two_writers_conflicts(tk):
    first, second = (tk.table("t").write(writes(GOOD)).audit([NullCheck("id")]) for _ in "12")
    first.publish()
    with pytest.raises(ConflictError):
        second.publish()
    assert second.state == "rolled_back"


def test_queued_writers_take_turns(tk):
    def load(_):
        return tk.table("t", queue=True).write(writes(GOOD)).audit([NullCheck("id")]).publish()

    with tk.table("t"), pytest.raises(errors.TimedOutError):
        tk.table("t", queue_timeout=0.1)
    with ThreadPoolExecutor(4) as pool:
        assert {session.state for session in pool.map(load, range(4))} == {"published"}


def test_a_run_key_publishes_once(tk):
    calls = []

    def job():
        with tk.table("t", run_key="nightly") as session:
            session.write(lambda ref: calls.append(writes(GOOD)(ref)))
            return session.audit([NullCheck("id")]).publish()

    first, second = job(), job()
    assert len(calls) == 1 and second.already_published and second.id == first.id
    assert second.report.passed


def test_a_group_publishes_in_one_revision(tk):
    group = [tk.table(name).write(writes(GOOD)).audit([NullCheck("id")]) for name in "ab"]
    tk.publish_group(group)
    assert [session.state for session in group] == ["published"] * 2
    assert tk.signals.check("a").revision == tk.signals.check("b").revision


def test_uploads_of_every_kind_publish_the_same_bytes(tk, tmp_path):
    data = ("id,name\n" + "1,Zoë Zoë Zoë Zoë Zoë\n" * 50_000).encode()
    (path := tmp_path / "in.csv").write_bytes(data)
    (packed := tmp_path / "in.gz").write_bytes(gzip.compress(data))
    midway = io.BytesIO(b"skipped" + data)
    midway.seek(7)
    with path.open("rb") as binary, gzip.open(packed) as unpacked, os.popen(f"cat {path}") as pipe:
        kinds = [path, str(path), data, binary, unpacked, pipe, midway, io.StringIO(data.decode())]
        for source in kinds:
            session = tk.table("t").upload(source, checksum=True).audit(unchecked=True).publish()
            assert Path(session.published_ref).read_bytes() == data, source


def test_an_empty_upload_does_not_seal_what_is_at_the_ref(tk):
    with tk.table("t").write(writes(GOOD)).upload(b"") as session:
        assert session.info.size_bytes == 0


def test_an_upload_that_fails_seals_nothing(tk, tmp_path):
    class Breaks(io.BytesIO):
        def read(self, size):
            if self.tell():
                raise OSError("the disk went away")
            return super().read(10)

    (tmp_path / "t.parquet").write_bytes(b"PAR1")
    with tk.table("t") as session:
        with pytest.raises(OSError, match="the disk went away"):
            session.upload(Breaks(GOOD.encode()))
        with pytest.raises(FileNotFoundError):
            session.upload(tmp_path / "missing.csv")
        with pytest.raises(errors.InvalidDataError, match='format="parquet"'):
            session.upload(tmp_path / "t.parquet")
        with pytest.raises(TypeError, match="cannot upload a list"):
            session.upload([1])
        assert stored(tk, session.id).state == api.Session.STATE_OPEN


def test_a_custom_check_reads_the_sealed_data(tk):
    seen = []

    def look(ref, conn):
        seen.append((ref, Path(ref).read_text(), conn))
        return CheckResult("look", True)

    written = tk.table("a").write(writes(GOOD)).seal()
    writes(BAD)(written.ref)
    written.audit([Custom(look)], conn="engine")
    uploaded = tk.table("b").upload(GOOD.encode()).audit([Custom(look)])
    assert seen[0] == (written.info.sealed_ref, GOOD, "engine")
    copy, text, _ = seen[1]
    assert text == GOOD and copy != uploaded.info.sealed_ref and not Path(copy).exists()


def test_a_folder_of_parts_goes_up_and_comes_back(tk, tmp_path):
    parts = {"part-0.csv": GOOD, "part-1.csv": GOOD + "3,Al\n"}
    (folder := tmp_path / "out").mkdir()
    for name, text in {**parts, "_SUCCESS": ""}.items():
        (folder / name).write_text(text)
    with tk.table("t").upload(folder) as session, session.sealed_data() as copy:
        assert {path.name: path.read_text() for path in Path(copy).iterdir()} == parts
        assert session.audit([RowCountCheck(5, 5)]).report.passed


def test_results_keep_the_order_given(tk):
    checks = [verdict("a", True), NullCheck("id", name="b"), verdict("c", True)]
    report = (
        tk.table("t").upload(GOOD.encode()).audit([*checks, NullCheck("name", name="d")]).report
    )
    assert [(r.check_name, r.reported) for r in report.results] == [
        ("a", True),
        ("b", False),
        ("c", True),
        ("d", False),
    ]


@pytest.mark.parametrize(
    "check",
    [
        Custom(lambda *_: 1 / 0),
        Custom(lambda *_: None),
        Custom(lambda *_: True),
        verdict("text", "false"),
        verdict("count", 3),
        verdict("muddled", False, outcome="passed"),
    ],
)
def test_a_custom_check_with_no_clear_verdict_stops_even_a_soft_audit(tk, check):
    with pytest.raises(AuditFailedError) as raised:
        tk.table("t").upload(GOOD.encode()).audit([check], on_failure="continue")
    assert raised.value.failed[0].outcome == "error"


def test_a_later_check_of_the_same_name_hides_no_failure(tk):
    session = tk.table("t").upload(GOOD.encode())
    session.audit([verdict("mine", False)], on_failure="continue").audit([verdict("mine", True)])
    session.publish()
    assert tk.signals.status("t").failed_checks == ["mine"]


def test_a_session_outlasts_a_restart_of_the_daemon(tk, daemon):
    session = tk.table("t").write(writes(GOOD)).audit([NullCheck("id")])
    daemon.kill()
    with ThreadPoolExecutor() as pool:
        published = pool.submit(session.publish)
        time.sleep(0.2)
        daemon.start()
        assert published.result().state == "published"


def test_a_publish_that_loses_its_daemon_has_an_unknown_outcome(daemon):
    tk = Tollkeeper(daemon.address, retry_for=0.1)
    session = tk.table("t").write(writes(GOOD)).audit([NullCheck("id")])
    daemon.kill()
    with pytest.raises(errors.OutcomeUnknownError, match=session.id):
        session.publish()
    daemon.start()
    assert session.publish().state == "published"


def test_a_session_fails_over_to_another_replica(start_daemon, postgres, tmp_path):
    shared = f'[backends.shared]\nkind="files"\nstaging="{tmp_path}/s"\npublish="{tmp_path}/p"'
    store = postgres.new_database()
    first, second = start_daemon(shared, store), start_daemon(shared, store)
    tk = Tollkeeper([first.address, second.address], backend="shared")
    session = tk.table("t").upload(GOOD.encode())
    first.kill()
    assert Path(session.audit([NullCheck("id")]).publish().published_ref).read_text() == GOOD
