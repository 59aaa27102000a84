"""Versions, pins and reads, and that the command line shares the lockfile and the cache."""

import hashlib
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
import tollkeeper
from tollkeeper import RowCountCheck, Tollkeeper, api, errors
from tollkeeper._transport.connection import new_request_id

ONE, TWO = b"id\n1\n", b"id\n2\n3\n"
SALES = '[[reads]]\ntable = "sales"\n'
MANIFEST, LOCKFILE = Path("tollkeeper.toml"), Path("tollkeeper.lock")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    MANIFEST.write_text(SALES)


def publish(tk, data, table="sales", context=None):
    tk.table(table, context).upload(data).audit([RowCountCheck(min_rows=1)]).publish()
    return tk.history(table, context, limit=1)[0].version


def archived(daemon, data):
    (path,) = daemon.home.glob(f"archive/**/*{hashlib.sha256(data).hexdigest()[4:]}")
    path.chmod(0o644)
    return path


def test_history_and_revert(tk, daemon):
    first, second = publish(tk, ONE), publish(tk, TWO)
    assert tk.revert("sales").reverted_to == first
    assert (daemon.published / "sales.csv").read_bytes() == ONE
    listed = [(v.row_count, v.status, v.archived, v.reverted_to) for v in tk.history("sales")]
    assert listed == [(1, "passed", True, first), (2, "passed", True, ""), (1, "passed", True, "")]

    daemon("apply", "-", stdin="[tables.sales]\nchecks = [{ max_rows = 1 }]").expect(0)
    with pytest.raises(errors.AuditFailedError):
        tk.revert("sales", to=second)
    with pytest.raises(errors.NotFoundError):
        tk.revert("sales", to="nope")
    with pytest.raises(errors.InvalidArgumentError, match="empty"):
        tk.revert("sales", to="")


def test_the_life_of_a_pin(tk, daemon, monkeypatch):
    first = publish(tk, ONE)
    assert not tk.load("sales").pinned and [s.state for s in tk.status()] == ["not_pinned"]
    with pytest.raises(errors.WrongStateError, match=r"there is no tollkeeper\.lock"):
        tk.load("sales", frozen=True)
    (pin,) = tk.pin()
    assert (pin.kind, pin.version) == ("copy", first) and all(tk.status())

    second = publish(tk, TWO)
    assert tk.pin() == tk.pin(frozen=True) == [pin]
    assert [(s.state, s.current_version) for s in tk.status()] == [("behind", second)]
    monkeypatch.setenv("TOLLKEEPER_SERVER", daemon.address)
    data = tollkeeper.load("Sales", frozen=True)
    assert (data.pinned, data.version, data.format) == (True, first, "csv")
    assert Path(data).read_bytes() == ONE and data.files == [Path(tk.path("sales"))]

    (moved,) = tk.update("sales")
    assert Path(tk.load("sales")).read_bytes() == TWO and len(tk.pins("sales")) == 2
    assert tk.pin("sales", to=first) == [pin]
    assert tk.unpin(old=True) == [moved]
    assert tk.gc(dry_run=True).kept_count > 0

    MANIFEST.write_text("[tables.other]")
    assert [s.state for s in tk.status()] == ["not_read"]
    with pytest.raises(errors.WrongStateError, match="no longer reads it"):
        tk.load("sales", frozen=True)
    assert tk.pin() == [] and tk.unpin("sales", id=pin.id) == [pin] and tk.pins() == []


def test_a_pin_that_was_let_go_elsewhere_is_held_again(tk, daemon, caplog):
    publish(tk, ONE)
    (pin,) = tk.pin()
    publish(tk, TWO)
    tk.unpin("sales", id=pin.id)
    tk.pin(frozen=True)
    assert "does not hold the pin of sales" in caplog.text
    assert "does not hold the pin of sales" in daemon("pin", "--frozen").expect(0).err
    assert tk.pins() == []
    assert tk.pin() == tk.pins() == [pin]
    tk.unpin("sales", id=pin.id)
    assert daemon("pin").expect(0).out.startswith("mended") and tk.pins() == [pin]


def test_a_first_lockfile_that_fails_leaves_no_pin(tk):
    publish(tk, ONE)
    MANIFEST.write_text(SALES + '[[reads]]\ntable = "unknown"')
    with pytest.raises(errors.NotFoundError):
        tk.pin()
    assert not LOCKFILE.exists() and tk.pins() == []


def test_a_damaged_archive_is_refused_and_mended(tk, daemon):
    publish(tk, ONE)
    (pin,) = tk.pin()
    archived(daemon, ONE).write_bytes(b"id\n9\n")
    with pytest.raises(errors.ArchiveDamagedError):
        tk.load("sales")
    assert not tk.verify(remove_corrupt=True).intact
    with pytest.raises(errors.ArchiveDamagedError, match="is broken"):
        tk.pin(frozen=True)
    assert tk.pin() == [pin] and tk.verify().intact

    publish(tk, TWO)
    archived(daemon, ONE).unlink()
    with pytest.raises(errors.ArchiveDamagedError):
        tk.pin()
    assert [(s.state, s.pin) for s in tk.status()] == [("broken", pin)]


def test_both_clients_write_the_same_lockfile_and_share_a_cache(tk, daemon, tmp_path):
    parts = tmp_path / "parts"
    parts.mkdir()
    (parts / "a.csv").write_bytes(ONE)
    (parts / "ü [1].csv").write_bytes(TWO)
    odd = {"z": 'a"b\\ <é> 😀', "a": "../EU/West"}
    reads = [("Zoë.売上", {}, parts), ("apple", odd, ONE), ("apple", {"a": "1", "z": "2"}, TWO)]
    manifest = ""
    for table, context, data in reads:
        publish(tk, data, table, context)
        manifest += f'[[reads]]\ntable = "{table}"\n[reads.context]\n'
        manifest += "".join(f"{key} = '{value}'\n" for key, value in context.items())
    MANIFEST.write_text(manifest, encoding="utf-8")

    daemon("pin").expect(0)
    theirs = LOCKFILE.read_bytes()
    LOCKFILE.write_text(json.dumps({**json.loads(theirs), "pins": []}))
    tk.pin()
    assert LOCKFILE.read_bytes() == theirs

    # As an editor on Windows would save it.
    LOCKFILE.write_bytes(b"\xef\xbb\xbf" + theirs.replace(b"\n", b"\r\n"))
    for table, context, _ in reads:
        flags = [f"--ctx={key}={value}" for key, value in context.items()]
        flags += ["--frozen", "--data-cache", tk.options.data_cache]
        ours = tk.load(table, context, frozen=True)
        inode = ours.path.stat().st_ino
        assert daemon("path", table, *flags).expect(0).out == f"{ours}\n"
        assert ours.path.stat().st_ino == inode

        ours.files[0].unlink()
        ours.files[0].write_bytes(b"id\n9\n")
        daemon("path", table, *flags).expect(0)
        inode = ours.path.stat().st_ino
        assert tk.load(table, context).path.stat().st_ino == inode
    with pytest.raises(errors.InvalidArgumentError, match="2 contexts"):
        tk.load("apple")

    folder = tk.load("Zoë.売上").path
    (folder / "stray.csv").write_bytes(ONE)
    assert [file.read_bytes() for file in tk.load("Zoë.売上").files] == [ONE, TWO]
    (folder / "a.csv").unlink()
    (folder / "a.csv").write_bytes(b"id\n9\n")
    assert [file.read_bytes() for file in tk.load("Zoë.売上").files] == [ONE, TWO]


def test_both_clients_refuse_a_faulty_lockfile_and_leave_it_alone(tk, daemon):
    pin = {"id": "1", "kind": "KIND_COPY", "read": {"table": "sales"}}
    good = {"format_version": 1, "project": "p", "pins": [pin]}
    for content, message in [
        ({**good, "format_version": 2, "novelty": 1}, "has format 2"),
        ({**good, "pinz": []}, "is not a lockfile"),
        ({**good, "pins": [pin, {**pin, "read": {"table": "SALES"}}]}, "pinned twice"),
        ({**good, "pins": [{"read": {"table": "sales"}}]}, "lacks its id"),
        ({}, "lacks its format_version"),
        ([], "is not a lockfile"),
        (b"", "is not a lockfile"),
        (b"<<<<<<< HEAD\n{}", "is not a lockfile"),
        (json.dumps(good).encode() + b"\n=======\n", "is not a lockfile"),
        (json.dumps(good).encode("utf-16"), "is not a lockfile"),
        (b'{"format_version": 1, "project": "\xff"}', "is not a lockfile"),
        (b'{"x":' * 5000, "is not a lockfile"),
    ]:
        text = content if isinstance(content, bytes) else json.dumps(content).encode()
        LOCKFILE.write_bytes(text)
        for words in (("pin",), ("path", "sales")):
            assert message in daemon(*words).expect(2).err, text[:80]
        for call in (tk.pin, lambda: tk.load("sales")):
            with pytest.raises(errors.InvalidArgumentError, match=message):
                call()
        assert LOCKFILE.read_bytes() == text


@pytest.fixture
def fake():
    """A stand-in for a faulty daemon. It answers each ReadData with the next list in `replies`."""
    replies = []

    def read_data(_request, context):
        for reply in replies.pop(0):
            if reply is None:
                context.abort(grpc.StatusCode.UNAVAILABLE, "cut")
            yield api.ReadDataResponse(**reply).SerializeToString()

    methods = {"ReadData": grpc.unary_stream_rpc_method_handler(read_data)}
    handler = grpc.method_handlers_generic_handler("tollkeeper.v1.History", methods)
    server = grpc.server(ThreadPoolExecutor(2), [handler])
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    MANIFEST.unlink()
    yield address, replies
    server.stop(0).wait()


def header(*names, suffix=".csv", data=ONE):
    digest = hashlib.sha256(data).hexdigest()
    files = [{"name": name, "size_bytes": len(data), "sha256": digest} for name in names]
    return {"header": {"pin": {"kind": "KIND_COPY"}, "files": {"suffix": suffix, "files": files}}}


def test_neither_client_keeps_what_a_faulty_daemon_sends(fake, daemon, tmp_path):
    address, replies = fake
    cache = tmp_path / "deep" / "cache"
    tk, whole = Tollkeeper(address, data_cache=cache), {"chunk": ONE}
    for stream, code in [
        ([header("../../../up.csv"), whole], 5),
        ([header(str(tmp_path / "deep" / "up.csv")), whole], 5),
        ([header("..", "a"), whole, whole], 5),
        ([header("a", "a"), whole, whole], 5),
        ([header("", "a"), whole, whole], 5),
        ([header("a\0b"), whole], 5),
        ([header("", suffix="/../../up.csv"), whole], 5),
        ([whole], 5),
        ([header(""), {"chunk": b"id\n9\n"}], 3),
        ([header(""), {"chunk": ONE[:-1]}], 3),
        ([header(""), {"chunk": ONE + b"2\n"}], 3),
        ([header(""), whole, whole], 3),
        ([header("a", "b"), whole], 3),
    ]:
        replies[:] = [stream, stream]
        daemon("path", "t", "--server", address, "--data-cache", cache).expect(code)
        with pytest.raises(errors.InternalError if code == 5 else errors.ArchiveDamagedError):
            tk.load("t")
        assert list(cache.parent.rglob("*")) in ([], [cache]), stream


def test_a_broken_download_starts_over(fake, daemon, tmp_path):
    address, replies = fake
    pieces = [{"chunk": TWO[:2]}, {"chunk": b""}, {"chunk": TWO[2:]}]
    replies[:] = [[header(""), {"chunk": ONE[:2]}, None], [header("", data=TWO), *pieces]] * 2
    abandoned = daemon.home / "data-cache/.partial-1", tmp_path / "data-cache/.partial-1"
    for folder in abandoned:
        folder.mkdir(parents=True)
        os.utime(folder, (0, 0))
    theirs = Path(daemon("path", "t", "--server", address).expect(0).out.strip())
    for path in (theirs, Tollkeeper(address).load("t").path):
        assert path.read_bytes() == TWO and list(path.parent.iterdir()) == [path]


def test_time_travel_gives_sql_and_no_files(fake, daemon):
    address, replies = fake
    for table, kind, version, sql in [
        ("shop.orders", "KIND_TAG", "42", "shop.orders FOR VERSION AS OF 42"),
        ("main.a`; b.1x", "KIND_TIME_TRAVEL", "7", "main.`a``; b`.`1x` VERSION AS OF 7"),
    ]:
        pin = {"read": {"table": table}, "kind": kind, "version": version}
        replies[:] = [[{"header": {"pin": pin}}]] * 2
        data = Tollkeeper(address).load("t")
        assert daemon("path", "t", "--server", address).expect(0).out == f"{sql}\n"
        assert (data.sql, data.version) == (sql, version)
        with pytest.raises(errors.UnsupportedError, match="VERSION AS OF"):
            Path(data)

    replies[:] = [[{"header": {"pin": {**pin, "version": "7 OR true"}}}]] * 2
    daemon("path", "t", "--server", address).expect(2)
    with pytest.raises(errors.InvalidArgumentError, match="not a number"):
        Tollkeeper(address).load("t")


def test_a_request_id_starts_with_the_millisecond():
    before = time.time_ns() // 10**6
    assert before <= int(new_request_id()[:12], 16) <= time.time_ns() // 10**6
