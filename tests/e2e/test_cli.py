"""Each command of the client, against the real daemon."""

import contextlib
import gzip
import json
import os
import pty
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.daemon import BIN, ROOT, SANITIZED, eventually

GOOD = "id,amount\n1,10\n2,20\n"
BAD = "id,amount\n1,10\n,20\n"
CHECK = ("--not-null", "id")
DAY = ("--ctx", "ds=2026-01-15")
MANIFEST = '[tables.sales]\nchecks = [{ not_null = "id" }]\n'


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("good.csv").write_text(GOOD)
    Path("bad.csv").write_text(BAD)


def sessions(daemon, *flags):
    return daemon("session", "list", *flags, "--json").expect(0).json["sessions"]


def outcomes(reply):
    return [r["outcome"].removeprefix("OUTCOME_") for r in reply.json["report"]["results"]]


def audited(daemon, table):
    session = daemon("session", "open", table, "--json").expect(0).json["id"]
    daemon("session", "complete", session, "good.csv").expect(0)
    daemon("session", "audit", session, *CHECK).expect(0)
    return session


def test_a_report_shows_the_offending_row(daemon):
    lines = (
        daemon("publish", "sales", "bad.csv", *CHECK, "--min-rows", 1).expect(1).out.splitlines()
    )
    assert lines[0].startswith("FAILED  not_null(id)")
    assert "line 3: id=NULL" in lines[1]
    assert lines[2].startswith("PASSED")
    assert lines[-2] == "1 passed, 1 failed, on 2 rows"
    assert lines[-1].startswith("rolled back sales: ")
    assert "id=NULL" not in daemon("check", "bad.csv", *CHECK, "--no-samples").expect(1).out


def test_a_soft_failure_warns_and_publishes(daemon):
    reply = daemon("publish", "sales", "bad.csv", *CHECK, "--on-failure", "continue").expect(0)
    assert reply.err.startswith("warning: the audit failed")
    assert (daemon.published / "sales.csv").read_text() == BAD


def test_data_cannot_steer_the_terminal_or_break_the_xml(daemon):
    data = 'id,note\n1,"\x1b[2J\x9b\u202e<&]]>\nPASSED"\n'
    checks = ("--length", "note=..1", "--min-rows", 1, "--not-null", "absent")
    text = daemon("check", "-", *checks, "--junit", "out.xml", stdin=data).expect(1).out
    assert r"\u001b[2J\u009b\u202e<&]]>\nPASSED" in text
    as_json = daemon("check", "-", *checks, "--json", stdin=data).expect(1)
    assert not set("\x1b\x9b\u202e") & set(text + as_json.out)
    cells = as_json.json["report"]["results"][0]["samples"][0]["cells"]
    assert data.split('"')[1] in [cell.get("value") for cell in cells]

    suite = ElementTree.parse("out.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert "<&]]>" in suite.find("testcase/failure").text


def test_every_kind_of_check_can_pass_and_fail(daemon):
    daemon("publish", "ids", "good.csv", *CHECK).expect(0)
    data = "id,code,day\n1,ab,2020-01-01\n2,ab,2020-01-02\n"
    pairs = [
        ("--unique", "id", "code"),
        ("--primary-key", "id,code", "code"),
        ("--max-rows", "2", "1"),
        ("--expect", "id > 0", "id > 1"),
        ("--query", "SELECT * FROM {table} WHERE id > 2;", "SELECT * FROM {table}"),
        ("--accepted-values", "code=ab,cd", "code=a,b"),
        ("--accepted-values", "id=1,2", "id=1,3"),
        ("--range", "id=0.5..2", "id=2.."),
        ("--range", "day=2020-01-01..", "day=..2020-01-01"),
        ("--pattern", "code=^ab$", "code=^b"),
        ("--length", "code=2..2", "code=3.."),
        ("--schema", "id:integer,code", "code:date"),
        ("--freshness", "day=36500d", "day=1h"),
        ("--metric", "3..3=SELECT sum(id) FROM {table}", "4..=SELECT sum(id) FROM {table}"),
        ("--references", "id=ids", "id=ids:amount"),
    ]
    flags = [word for flag, good, bad in pairs for word in (flag, good, flag, bad)]
    more = ("--row-drift", "10%", "--unique", "code", "--severity", "warn")
    reply = daemon("publish", "t", "-", *flags, *more, "--json", stdin=data).expect(1)
    assert outcomes(reply) == ["PASSED", "FAILED"] * len(pairs) + ["SKIPPED", "WARNED"]


def test_check_leaves_nothing_behind(daemon):
    assert daemon("check", "good.csv", *CHECK, "--json").expect(0).json["report"]["passed"]
    assert sessions(daemon, "--live") == []
    assert daemon("signal", "list", "--json").expect(0).json["signals"] == []


def test_the_format_comes_from_the_name_or_the_content(daemon):
    lines = '{"id": 1}\n{"id": 2}\n'
    Path("a.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    Path("lines.csv").write_text(lines)
    for words in (["a.jsonl.gz"], ["-"], ["lines.csv", "--format", "jsonl"]):
        found = daemon("check", *words, *CHECK, "--json", stdin=lines).expect(0).json
        assert (found["format"], found["report"]["row_count"]) == ("FORMAT_JSONL", "2")


def test_a_folder_goes_as_its_parts(daemon):
    Path("out").mkdir()
    for name in ("part-0.csv", "part-1.csv", "_SUCCESS", ".part-0.csv.crc"):
        Path("out", name).write_text(GOOD)
    found = daemon("publish", "t", "out", *CHECK, "--checksum", "--json").expect(0).json
    assert sorted(os.listdir(found["published_ref"])) == ["part-0.csv", "part-1.csv"]
    Path("out/ds=1").mkdir()
    assert "not a regular file" in daemon("publish", "t", "out", *CHECK).expect(2).err


def test_a_wrong_checksum_is_a_failed_write(daemon):
    daemon("publish", "t", "good.csv", *CHECK, "--sha256", "0" * 64).expect(2)
    assert sessions(daemon)[0]["rollback_reason"] == "ROLLBACK_REASON_WRITE_FAILED"


def test_an_upload_takes_constant_memory(daemon):
    with open("large.csv", "wb") as large:
        large.truncate(300 << 20)
    # A wrong checksum makes the daemon take it all, and keep none of it.
    client = daemon.spawn("check", "large.csv", *CHECK, "--sha256", "0" * 64)
    peak = 0
    while client.poll() is None:
        with contextlib.suppress(OSError, IndexError):
            status = Path(f"/proc/{client.pid}/status").read_text()
            peak = int(status.split("VmHWM:")[1].split()[0])
        time.sleep(0.01)
    assert client.returncode == 2
    if not SANITIZED:
        assert 0 < peak < 150 << 10


def test_no_checks_is_refused_before_the_writer_runs(daemon):
    assert "--unchecked" in daemon("run", "t", "--", "touch", "ran").expect(2).err
    assert not Path("ran").exists()
    session = daemon("session", "open", "t", "--json").json["id"]
    daemon("session", "complete", session, "good.csv").expect(0)
    daemon("session", "audit", session).expect(2)
    daemon("session", "audit", session, "--unchecked").expect(0)


def test_run_keeps_its_lease_and_its_json(daemon):
    script = 'echo noise; sleep 3; cp good.csv "$TOLLKEEPER_REF"'
    reply = daemon("run", "t", *CHECK, "--lease", "2s", "--json", "--", "sh", "-c", script).expect(
        0
    )
    assert (reply.json["state"], reply.err) == ("STATE_PUBLISHED", "noise\n")


@pytest.mark.parametrize("command", [["sh", "-c", "exit 7"], ["sh", "-c", "kill $$"], ["./absent"]])
def test_a_failed_writer_makes_waits_fail_fast(daemon, command):
    reply = daemon("run", "t", *CHECK, "--json", "--", *command).expect(1)
    assert reply.json["rollback_reason"] == "ROLLBACK_REASON_WRITE_FAILED"
    daemon("wait", "t", "--fail-fast").expect(1)
    daemon("wait", "t", "--grace", "1h", "--timeout", "100ms").expect(4)


def test_a_run_key_skips_a_job_that_published(daemon):
    job = ("run", "t", *CHECK, "--run-key", "k", "--json", "--", "sh", "-c")
    script = 'echo ran >> runs; cp good.csv "$TOLLKEEPER_REF"'
    assert daemon(*job, script).expect(0).json["id"] == daemon(*job, script).expect(0).json["id"]
    assert Path("runs").read_text() == "ran\n"


def interruptible():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_rolls_an_upload_back(daemon, number):
    client = daemon.spawn("publish", "t", "-", *CHECK, preexec_fn=interruptible)
    client.stdin.write(GOOD)
    client.stdin.flush()
    eventually(lambda: sessions(daemon, "--live"))
    client.send_signal(number)
    assert client.wait(timeout=20) == -number
    assert sessions(daemon)[0]["state"] == "STATE_ROLLED_BACK"


def test_an_interrupted_writer_is_not_published_even_if_it_exits_0(daemon):
    script = """trap 'exit 0' TERM; cp good.csv "$TOLLKEEPER_REF"; touch begun
        for i in $(seq 300); do sleep 0.1; done"""
    client = daemon.spawn("run", "t", *CHECK, "--", "sh", "-c", script)
    eventually(Path("begun").exists)
    client.terminate()
    assert client.wait(timeout=20) == -signal.SIGTERM
    assert sessions(daemon)[0]["state"] == "STATE_ROLLED_BACK"


def test_a_terminal_gets_a_progress_bar(daemon):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [BIN / "tollkeeper", "publish", "t", "-", *CHECK, "--server", daemon.address],
        stdin=subprocess.PIPE,
        stdout=theirs,
        stderr=theirs,
        env=daemon.env,
    ) as client:
        os.close(theirs)
        client.stdin.write(GOOD.encode())
        client.stdin.flush()
        eventually(lambda: sessions(daemon, "--live"))
        time.sleep(1)
        client.stdin.write(b"3,30\n")
    shown = b""
    with contextlib.suppress(OSError):
        while piece := os.read(ours, 4096):
            shown += piece
    os.close(ours)
    assert b"\r\x1b[Kuploading 25 bytes" in shown and b"published t" in shown


def test_a_queued_publish_waits_its_turn(daemon):
    first = audited(daemon, "t")
    daemon("publish", "t", "good.csv", *CHECK, "--queue-timeout", "200ms").expect(4)
    second = daemon.spawn("publish", "t", "bad.csv", "--min-rows", 1, "--queue")
    assert "waiting" in second.stderr.readline()
    daemon("session", "publish", first).expect(0)
    assert second.wait(timeout=20) == 0
    assert (daemon.published / "t.csv").read_text() == BAD


def test_sessions_step_by_step(daemon):
    ids = [audited(daemon, table) for table in ("check", "session")]
    assert daemon("session", "cat", ids[0]).expect(0).out == GOOD
    assert "expires" in daemon("session", "renew", ids[0], "--lease", "2h").expect(0).out
    assert "PASSED" in daemon("session", "show", ids[0]).expect(0).out
    assert "there are more" in daemon("session", "list", "--limit", 1).expect(0).err
    group = daemon("session", "publish", *ids, "--json").expect(0).json["sessions"]
    assert [s["id"] for s in group] == ids and group[0]["revision"] == group[1]["revision"]
    daemon("session", "rollback", ids[0]).expect(3)
    daemon("session", "show", "unknown").expect(2)
    assert "not_null(id)" in daemon("results", "check").expect(0).out


def test_a_changed_input_can_refuse_the_publish(daemon):
    daemon("signal", "emit", "raw").expect(0)
    Path("load.sql").write_text("INSERT INTO t SELECT * FROM raw")
    script = f'cp good.csv "$TOLLKEEPER_REF"; "{BIN}/tollkeeper" signal emit raw'
    for inputs in (("--input", "raw"), ("--sql", "load.sql")):
        flags = (*CHECK, *inputs, "--on-input-change", "refuse")
        daemon("run", "t", *flags, "--", "sh", "-c", script).expect(3)


def test_what_a_wait_accepts(daemon):
    raised = daemon("signal", "emit", "a", *DAY, "--meta", "k=v", "--json").expect(0).json
    assert raised["metadata"] == {"k": "v"}
    daemon("signal", "emit", "dim").expect(0)
    Path("load.sql").write_text("INSERT INTO b SELECT * FROM a JOIN b USING (id)")
    for code, words in [
        (4, ["a", "b", *DAY]),
        (0, ["a", "b", *DAY, "--any"]),
        (0, ["a", "dim/", *DAY]),
        (0, ["a/ds=2026-01-15", "dim"]),
        (4, ["a", *DAY, "--after-revision", raised["revision"]]),
        (0, ["a", *DAY, "--after-time", "1h"]),
        (4, ["a", *DAY, "--after-time", "2999-01-01"]),
        (0, ["--sources-of", "load.sql", *DAY]),
        (4, ["--sources-of", "load.sql"]),
    ]:
        daemon("wait", *words, "--timeout", 0).expect(code)


def test_a_wait_that_loses_its_daemon_times_out(daemon):
    Path("load.sql").write_text("CALL p(); SELECT * FROM t")
    waiter = daemon.spawn("wait", "--sources-of", "load.sql", "--timeout", "1s")
    # The warning about the call shows that the daemon was reached.
    assert waiter.stderr.readline().startswith("warning")
    daemon.kill()
    assert waiter.wait(timeout=20) == 4


def test_a_wait_outlasts_a_daemon_that_is_not_up_yet(daemon):
    daemon("signal", "emit", "t").expect(0)
    daemon.kill()
    Path("load.sql").write_text("SELECT * FROM t")
    tables = (["t"], ["--sources-of", "load.sql"])
    waiters = [daemon.spawn("wait", *words, "--retry-for", 0) for words in tables]
    time.sleep(0.5)
    daemon.start()
    assert [waiter.wait(timeout=20) for waiter in waiters] == [0, 0]


def test_a_watch_goes_on_after_a_crash(daemon):
    watcher = daemon.spawn("watch", "--after-revision", 0, "--limit", 2, "--json")
    daemon("signal", "emit", "a").expect(0)
    assert json.loads(watcher.stdout.readline())["events"][0]["table"] == "a"
    daemon.restart()
    daemon("signal", "emit", "b").expect(0)
    assert json.loads(watcher.stdout.readline())["events"][0]["table"] == "b"
    assert watcher.wait(timeout=20) == 0


def test_dependencies_and_why(daemon):
    Path("load.sql").write_text("INSERT INTO mid SELECT * FROM raw")
    names = ("--default-schema", "s", "--dialect", "spark")
    assert daemon("lineage", "load.sql", *names).out == "reads   s.raw\nwrites  s.mid\n"
    daemon("deps", "add", "--from-sql", "load.sql", *names, "--policy", "cascade").expect(0)
    daemon("deps", "add", "s.mid", "top").expect(0)
    daemon("deps", "add", "top", "s.raw").expect(2)
    listed = [line.split() for line in daemon("deps", "list").expect(0).out.splitlines()]
    assert listed == [["s.mid", "->", "top", "notify"], ["s.raw", "->", "s.mid", "cascade"]]
    assert "s.raw  root cause" in daemon("why", "top").expect(1).out.splitlines()[2]

    for table in ("s.mid", "top", "s.mid"):
        daemon("signal", "emit", table).expect(0)
    assert "stale" in daemon("signal", "get", "top").expect(0).out
    daemon("signal", "get", "top", "--refuse-stale").expect(1)
    daemon("deps", "remove", "s.mid", "top").expect(0)
    daemon("deps", "remove", "s.mid", "top").expect(2)


def test_the_manifest_supplies_checks_for_its_own_tables(daemon):
    Path("tollkeeper.toml").write_text(MANIFEST)
    daemon("publish", "SALES", "bad.csv").expect(1)
    daemon("check", "bad.csv").expect(1)
    daemon("publish", "sales", "good.csv").expect(0)
    daemon("publish", "other", "good.csv").expect(2)
    daemon("publish", "sales", "bad.csv", "--min-rows", 1).expect(0)


def test_a_dbt_file_warns_of_what_it_cannot_run(daemon):
    Path("schema.yml").write_text(
        "version: 2\nmodels:\n- name: sales\n  columns:\n  - name: id\n    tests: [not_null, mine]"
    )
    contract = ("--contract", "schema.yml")
    assert "mine" in daemon("publish", "dw.sales", "bad.csv", *contract).expect(1).err
    assert "sales" in daemon("publish", "other", "good.csv", *contract).expect(2).err
    daemon("publish", "other", "good.csv", *contract, "--contract-table", "sales").expect(0)
    daemon("apply", "schema.yml").expect(2)
    daemon("apply", "schema.yml", "--acknowledge").expect(0)


def test_a_drafted_contract_is_applied_and_lifted(daemon):
    draft = daemon("init", "good.csv", "--table", "sales").expect(0).out
    assert sessions(daemon, "--live") == []
    Path("tollkeeper.toml").write_text(draft)
    assert daemon("apply", "--json").expect(0).json["contracts"][0]["version"] == "1"
    Path("tollkeeper.toml").unlink()
    assert "(contract)" in daemon("publish", "sales", "good.csv").expect(0).out
    daemon("check", "bad.csv", "--table", "sales").expect(1)
    assert "sales" in daemon("contract", "list").expect(0).out
    assert '"id"' in daemon("contract", "show", "sales").expect(0).out
    daemon("contract", "remove", "sales").expect(0)
    daemon("contract", "show", "sales").expect(2)


def test_backend_commands(daemon):
    listed = daemon("backend", "list").expect(0).out
    assert listed.splitlines()[1].split()[:4] == ["files", "(default)", "files", "sealed"]
    assert daemon("backend", "sweep", "--older-than", 0).expect(0).out == "nothing to remove\n"
    assert "PASSED" in daemon("backend", "test", "files").expect(0).out
    daemon("backend", "test", "absent").expect(2)


def test_output_that_cannot_be_written_is_an_error(daemon):
    with open("/dev/full", "w") as full:
        command = [BIN / "tollkeeper", "session", "open", "t", "--server", daemon.address]
        assert subprocess.run(command, stdout=full, env=daemon.env).returncode == 5
    assert sessions(daemon, "--live") == []


def test_the_demo_tells_its_story():
    done = subprocess.run(
        [ROOT / "examples/demo.sh", BIN], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stdout + done.stderr
    order = [done.stdout.index(text) for text in ("FAILED", "published sales", "\nREADY")]
    assert order == sorted(order)
