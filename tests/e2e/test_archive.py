"""The archive's contract, on a folder and on a real S3 server."""

import json
import os
import random
import signal
import threading
import time
from pathlib import Path

import grpc
import pytest
from support.api import GOOD, NEWER, Api, refused
from support.daemon import Daemon, eventually
from support.history import PARTS, pin, publish_folder, read, rows, sha256, state_of
from support.s3_proxy import S3Proxy


class Folder:
    def __init__(self, path):
        self.path = path
        self.settings = f'[archive]\nurl = "{path}"\n'
        self.env = {}

    def list(self):
        return sorted(str(p.relative_to(self.path)) for p in self.path.rglob("*") if p.is_file())

    def get(self, name):
        return (self.path / name).read_bytes()

    def put(self, name, data):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(data)

    def delete(self, name):
        (self.path / name).unlink()


class Bucket:
    def __init__(self, s3):
        self.s3 = s3
        self.url = f"{s3.new_bucket()}/team/archive"
        self.settings = f'[archive]\nurl = "{self.url}?endpoint={s3.endpoint}&region=us-east-1"\n'
        self.env = s3.credentials()

    def list(self):
        return self.s3.list(self.url)

    def get(self, name):
        return self.s3.get(f"{self.url}/{name}")

    def put(self, name, data):
        self.s3.put(f"{self.url}/{name}", data)

    def delete(self, name):
        self.s3.delete(f"{self.url}/{name}")


@pytest.fixture(params=["folder", "s3"])
def storage(request, tmp_path):
    if request.param == "folder":
        return Folder(tmp_path / "archive")
    return Bucket(request.getfixturevalue("s3"))


@pytest.fixture
def serve(start_daemon):
    """Starts a daemon, with a store and a cache of its own, on an archive."""
    return lambda storage, more="", env=None: Api(
        start_daemon(storage.settings + more, env=env or storage.env)
    )


def object_of(data):
    return f"objects/{sha256(data)[:2]}/{sha256(data)}"


def pause_at(api, failpoint, name, **fields):
    api.daemon.restart(f"{failpoint}=stop")
    call = api.later(name, **fields)
    stat = Path(f"/proc/{api.daemon.process.pid}/stat")
    eventually(lambda: stat.read_text().split()[2] == "T")
    return call


def resume(api):
    api.daemon.process.send_signal(signal.SIGCONT)


def test_objects_are_named_by_hash_and_records_hold_no_location(serve, storage):
    api = serve(storage)
    first, second = api.publish(), api.publish()
    held = pin(api)
    record = f"objects/{held.archive_id[:2]}/{held.archive_id}"
    roots = [f"roots/version-{first.id}", f"roots/version-{second.id}", f"roots/pin-{held.id}"]
    assert storage.list() == sorted([object_of(GOOD), record, *roots])
    assert storage.get(object_of(GOOD)) == GOOD
    assert json.loads(storage.get(record)) == {
        "files": [{"name": "", "sha256": sha256(GOOD), "size": len(GOOD)}],
        "format": "FORMAT_CSV",
        "format_version": 1,
        "subject": "sales",
        "suffix": ".csv",
    }
    assert not any(b"/" in storage.get(root) for root in roots)
    assert api.Diagnose().healthy


def test_gc_removes_only_what_no_pin_or_retention_keeps(serve, storage):
    api = serve(storage)
    api.publish(data=rows(0))
    held = pin(api)
    for number in range(1, 6):
        api.publish(data=rows(number))
    storage.put("objects/.DS_Store", b"not ours")
    before = storage.list()

    planned = api.CollectGarbage(dry_run=True)
    assert storage.list() == before
    assert api.CollectGarbage() == planned
    assert (planned.removed_count, planned.kept_count) == (4, 8)
    assert [n for n in range(6) if object_of(rows(n)) in storage.list()] == [0, 3, 4, 5]
    assert read(api, pin=held) == {"": rows(0)}
    assert api.VerifyArchive().intact

    api.DeletePin(table="sales", pin_id=held.id)
    assert sha256(rows(0)) in api.CollectGarbage().removed
    assert "objects/.DS_Store" in storage.list()


def test_gc_leaves_the_versions_of_another_store(serve, storage):
    ours, theirs = serve(storage), serve(storage)
    theirs.publish()
    theirs.publish(data=NEWER)
    assert ours.CollectGarbage().removed_count == 0
    theirs.Revert(table="sales")


def test_gc_removes_nothing_while_a_root_cannot_be_read(serve, storage):
    api = serve(storage)
    root = f"roots/version-{api.publish().id}"
    storage.put(root, storage.get(root)[:-20])
    with refused("ARCHIVE_DAMAGED", root):
        api.CollectGarbage()
    assert [damage.object for damage in api.VerifyArchive().damage] == [root]
    assert object_of(GOOD) in storage.list()


def test_a_corrupt_object_is_named_never_served_and_mended_by_pinning(serve, storage):
    api = serve(storage)
    old = api.publish()
    api.publish(data=NEWER)
    for data in (GOOD, NEWER):
        storage.put(object_of(data), data.replace(b"0", b"9"))

    damage = {d.object: d for d in api.VerifyArchive().damage}
    assert set(damage) == {sha256(GOOD), sha256(NEWER)}
    assert damage[sha256(GOOD)].needed_by == [f"version {old.id} of sales"]
    for call in (lambda: api.Revert(table="sales"), lambda: pin(api, version=old.id)):
        with refused("ARCHIVE_DAMAGED", f"version {old.id} of sales is corrupt"):
            call()
    assert not api.ListPins().pins
    assert read(api, current={"table": "sales"}) == {"": NEWER}

    pin(api)
    assert storage.get(object_of(NEWER)) == NEWER
    api.VerifyArchive(remove_corrupt=True)
    api.publish()
    assert api.VerifyArchive().intact


def test_a_partly_synced_folder_is_refused_by_name_and_completed_by_archiving_again(serve, storage):
    api = serve(storage)
    session = publish_folder(api)
    held = pin(api)
    api.publish()
    storage.delete(object_of(PARTS["part-1.csv"]))

    elsewhere = serve(storage)
    with refused("ARCHIVE_DAMAGED", f'{session.id} of sales is incomplete: the part "part-1.csv"'):
        read(elsewhere, pin=held)
    with refused("ARCHIVE_DAMAGED", "part-1.csv"):
        api.CreatePin(read={"table": "sales"}, version=session.id, project="another")
    assert state_of(api, held) == "BROKEN"
    assert [damage.missing for damage in api.VerifyArchive().damage] == [True]
    assert api.CollectGarbage().removed_count == 0

    publish_folder(api)
    assert read(elsewhere, pin=held) == PARTS


def test_a_kill_in_mid_upload_leaves_no_partial_object(serve, storage):
    api = serve(storage)
    big = b"id\n" + random.Random(1).randbytes(9 << 20).hex("\n", 32).encode()
    session = api.audited(data=big)
    on_disk = isinstance(storage, Folder)
    api.daemon.restart("archive.after_root=kill" if on_disk else "s3.between_parts=kill")
    with pytest.raises(grpc.RpcError):
        api.Publish(session_id=session.id)
    assert api.daemon.process.wait(10) == -signal.SIGKILL
    api.daemon.restart()
    assert object_of(big) not in storage.list()
    assert sha256(big) in [damage.object for damage in api.VerifyArchive().damage]
    assert api.why_not() == "BEING_WRITTEN"

    assert not api.Publish(session_id=session.id).warnings
    assert api.VerifyArchive().intact
    assert read(api, pin=pin(api)) == {"": big}


def test_what_a_killed_write_leaves_in_a_folder_is_no_object_and_is_cleared_away(serve, tmp_path):
    storage = Folder(tmp_path / "archive")
    api = serve(storage)
    session = api.audited()
    api.daemon.restart("objects.before_rename=kill")
    with pytest.raises(grpc.RpcError):
        api.Publish(session_id=session.id)
    api.daemon.restart()
    [draft] = storage.list()
    assert api.VerifyArchive().intact
    api.CollectGarbage()
    assert storage.list() == [draft]
    os.utime(storage.path / draft, (0, 0))
    api.CollectGarbage()
    assert storage.list() == []


def test_the_copy_of_a_session_that_never_published_is_garbage(serve, storage):
    api = serve(storage)
    session = api.audited()
    api.daemon.restart("publish.after_prepare=error")
    with refused("BACKEND_UNAVAILABLE"):
        api.Publish(session_id=session.id)
    assert api.CollectGarbage().removed_count == 0
    api.Rollback(session_id=session.id)
    api.CollectGarbage()
    assert storage.list() == []


@pytest.mark.parametrize("failpoint", ["archive.before_notice", "archive.before_removing"])
def test_a_pin_of_what_gc_is_about_to_remove_survives(serve, storage, failpoint):
    pinner, collector = serve(storage, "keep = 0"), serve(storage)
    pinner.publish()
    pinner.DeletePin(table="sales", pin_id=pin(pinner).id)

    collection = pause_at(collector, failpoint, "CollectGarbage")
    pinning = pinner.later("CreatePin", read={"table": "sales"})
    eventually(lambda: any(name.startswith("roots/pin-") for name in storage.list()))
    if failpoint == "archive.before_notice":
        pinning.result()
    resume(collector)
    assert collection.result().removed_count == (0 if failpoint == "archive.before_notice" else 2)
    assert read(collector, pin=pinning.result()) == {"": GOOD}
    assert collector.VerifyArchive().intact


def test_a_pin_that_gc_overtakes_is_refused_and_not_left_hollow(start_daemon, storage, postgres):
    store = postgres.new_database()
    settings = storage.settings + "keep = 1"
    pinner, other = (Api(start_daemon(settings, store=store, env=storage.env)) for _ in range(2))
    old = other.publish()
    request = {"read": {"table": "sales"}, "version": old.id}
    pinning = pause_at(pinner, "archive.before_hold", "CreatePin", **request)
    other.publish(data=NEWER)
    assert other.CollectGarbage().removed_count == 2
    resume(pinner)
    with refused("ARCHIVE_DAMAGED", "incomplete"):
        pinning.result()
    assert not other.ListPins().pins
    assert other.VerifyArchive().intact


def test_a_late_try_does_not_bring_back_a_deleted_pin(start_daemon, storage, postgres):
    store = postgres.new_database()
    late, other = (
        Api(start_daemon(storage.settings, store=store, env=storage.env)) for _ in range(2)
    )
    other.publish()
    request = {"read": {"table": "sales"}, "request_id": "once"}
    pinning = pause_at(late, "archive.before_hold", "CreatePin", **request)
    made = other.CreatePin(**request)
    other.DeletePin(table="sales", pin_id=made.id)
    resume(late)
    assert pinning.result() == made
    assert not other.ListPins().pins
    assert f"roots/pin-{made.id}" not in storage.list()


@pytest.mark.parametrize("action", ["error", "kill"])
def test_a_pin_that_was_cut_short_is_never_listed_and_is_cleared_away(serve, storage, action):
    api = serve(storage, 'keep = 0\ngc_interval = "1s"')
    api.publish()
    api.daemon.restart(f"archive.after_root={action}")
    with pytest.raises(grpc.RpcError):
        pin(api)
    assert any(name.startswith("roots/pin-") for name in storage.list())
    api.daemon.restart()
    assert not api.ListPins().pins
    eventually(lambda: storage.list() == [])
    assert api.VerifyArchive().intact


def test_a_failed_pin_leaves_a_root_that_another_store_may_have_made(serve, storage):
    api = serve(storage)
    api.publish()
    made = pin(api)
    root = f"roots/pin-{made.id}"
    held = storage.get(root)
    api.DeletePin(table="sales", pin_id=made.id)
    storage.put(root, held)
    storage.delete(object_of(GOOD))
    api.publish(data=NEWER)
    with refused("ARCHIVE_DAMAGED"):
        api.CreatePin(read={"table": "sales"}, version=made.version)
    assert root in storage.list()


def test_a_folder_synced_into_a_read_only_bucket_serves_pins_and_refuses_writes(
    serve, s3, tmp_path
):
    folder, bucket = Folder(tmp_path / "archive"), Bucket(s3)
    laptop = serve(folder)
    publish_folder(laptop)
    held = pin(laptop)
    for name in folder.list():
        bucket.put(name, folder.get(name))

    by_credential = serve(bucket, env=s3.credentials(read_only=True))
    for api in (by_credential, serve(bucket, "read_only = true")):
        assert read(api, pin=held) == PARTS
        assert api.VerifyArchive().intact
        [warning] = api.publish().warnings
        assert "not archived" in warning
        assert "read-only" in warning
        assert read(api, current={"table": "sales"}) == {"": GOOD}
        with refused("ARCHIVE_READ_ONLY"):
            pin(api)
    with refused("ARCHIVE_READ_ONLY"):
        api.CollectGarbage()
    assert bucket.list() == folder.list()


def test_the_cache_serves_what_it_holds_while_the_bucket_is_down(serve, s3):
    api = serve(Bucket(s3))
    api.publish()
    held = pin(api)
    api.publish("other", NEWER)
    other = pin(api, "other")
    (api.daemon.home / "archive-cache" / sha256(NEWER)).write_bytes(GOOD)

    with s3.stopped():
        api.daemon.restart()
        assert read(api, pin=held) == {"": GOOD}
        with refused("ARCHIVE_UNAVAILABLE"):
            read(api, pin=other)
        assert "not archived" in api.publish(data=NEWER).warnings[0]
    assert read(api, pin=other) == {"": NEWER}


def test_the_cache_drops_its_oldest_copies_to_stay_in_its_budget(serve, s3):
    api = serve(Bucket(s3), "cache_size = 300")
    cache = api.daemon.home / "archive-cache"
    api.publish()
    pin(api)
    for copy in cache.iterdir():
        os.utime(copy, (0, 0 if copy.name == sha256(GOOD) else 1))
    api.publish(data=NEWER)
    pin(api)
    assert len(list(cache.iterdir())) == 2
    assert (cache / sha256(NEWER)).exists()


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("gs://bucket", 'unknown scheme "gs"; the known ones are file://'),
        ("s3://bucket?secret=x", "only `endpoint` and `region`"),
        ("s3://bucket?endpoint=minio", "http or https URL"),
        ("s3://", "s3://BUCKET"),
    ],
)
def test_a_bad_url_stops_the_daemon_with_its_cause(tmp_path, url, words):
    daemon = Daemon(tmp_path, f'archive.url = "{url}"')
    with pytest.raises(AssertionError, match="did not start"):
        daemon.start()
    assert words in daemon.log


def test_a_long_call_sends_heartbeats_and_the_client_waits_for_its_answer(serve, s3):
    storage, silent = Bucket(s3), threading.Event()
    with S3Proxy(s3) as proxy:
        storage.settings = storage.settings.replace(s3.endpoint, proxy.endpoint)
        api = serve(storage)
        api.publish()
        proxy.fault = lambda *_: silent.wait(9) and None
        command = api.daemon.spawn("verify")
        request, call = api.stub("VerifyArchive")
        replies = call(request(), **api.options)
        assert next(replies).ByteSize() == 0
        time.sleep(1)
        silent.set()
        assert list(replies)[-1].intact
        assert "is intact; read 2 objects" in command.communicate()[0]
