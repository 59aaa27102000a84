"""What each recorded version promised and stored must hold in this one."""

import copy
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from compatibility.breaking import broken, descriptors
from compatibility.record import SETTINGS, answers
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from support.api import GOOD, Api, refused
from support.daemon import Daemon
from support.history import PARTS, rows

VERSIONS = sorted(path.parent for path in Path(__file__).parent.glob("*/api.binpb"))


@pytest.fixture(params=VERSIONS, ids=lambda path: path.name)
def version(request):
    return request.param


@pytest.fixture(params=["sqlite", "postgres"])
def old(request, version, tmp_path):
    """The API of a daemon on what the version stored."""
    home = shutil.copytree(version / request.param, tmp_path / "home")
    store = None
    if request.param == "postgres":
        store = request.getfixturevalue("postgres").new_database()
        restore = ["pg_restore", "--no-owner", "--dbname", store, home / "store.dump"]
        subprocess.run(restore, check=True)
    with Daemon(home, SETTINGS, store=store) as daemon:
        yield Api(daemon)


def as_much_of(new, old):
    """`new` without the fields that were added since `old`."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: as_much_of(new.get(key), value) for key, value in old.items()}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(as_much_of, new, old))
    return new


def test_a_version_is_on_record():
    assert VERSIONS


def test_the_api_and_the_records_keep_every_promise(version):
    promised = FileDescriptorSet.FromString((version / "api.binpb").read_bytes())
    assert broken(promised, descriptors()) == []


@pytest.mark.parametrize(
    "change",
    [
        lambda file: file.service[0].method.pop(),
        lambda file: setattr(file.service[0].method[0], "server_streaming", True),
        lambda file: setattr(file.message_type[0].field[0], "number", 99),
        lambda file: setattr(file.message_type[0].field[0], "name", "renamed"),
        lambda file: setattr(file.message_type[0].field[0], "type", "TYPE_BOOL"),
        lambda file: setattr(file.message_type[0].field[0], "label", "LABEL_REPEATED"),
        lambda file: next(m for m in file.message_type if m.enum_type).enum_type[0].value.pop(),
    ],
)
def test_a_breaking_change_is_caught_and_an_addition_is_not(change):
    before = descriptors()
    after = copy.deepcopy(before)
    file = next(file for file in after.file if file.name.endswith("history_service.proto"))
    file.message_type[0].field.add(name="added", number=98, type="TYPE_STRING")
    assert not broken(before, after)
    change(file)
    assert len(broken(before, after)) == 1


def test_the_store_gives_every_answer_that_it_gave(old):
    recorded = json.loads((old.daemon.home / "answers.json").read_text())
    assert as_much_of(answers(old), recorded) == recorded


def test_the_store_carries_on(old):
    first = old.ListVersions(table="sales").versions[-1]
    assert old.OpenSession(table="sales", run_key="first").id == first.session_id
    with refused("REQUEST_ID_REUSED"):
        old.EmitSignal(table="other", request_id="emit")
    assert not old.EmitSignal(table="report", metadata={"by": "hand"}, request_id="emit").stale

    old.Revert(table="sales")
    assert (old.daemon.published / "sales.csv").read_bytes() == GOOD + b"5,50\n"
    assert old.publish(data=rows(9)).report.results[0].required


def test_the_archive_is_whole_and_serves_the_lockfile(old):
    assert old.CollectGarbage().removed_count == 2
    assert old.VerifyArchive().intact

    def path(table):
        return Path(
            old.daemon("path", table, "--frozen", cwd=old.daemon.home).expect(0).out.strip()
        )

    assert path("sales").read_bytes() == GOOD
    assert {part.name: part.read_bytes() for part in path("parts").iterdir()} == PARTS
