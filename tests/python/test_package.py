"""The package keeps up with proto/, and with the names of the older library."""

import importlib
import shutil
import subprocess
import sys

import pytest
from support.daemon import BUILD, ROOT
from tollkeeper import api, errors


def test_the_api_is_generated_from_the_current_protos(tmp_path):
    assert shutil.which("protoc"), "run this through tools/with-toolchain"
    package = ROOT / "client/python"
    subprocess.run([sys.executable, package / "generate.py", "--out", tmp_path], check=True)
    for name in ("api.binpb", "_api_pb2.pyi"):
        same = (tmp_path / name).read_bytes() == (package / "src/tollkeeper" / name).read_bytes()
        assert same, "proto/ has changed: run `make python-api`, and commit the result"


def test_every_reason_has_an_exception():
    reasons = [name for name, number in api.ErrorReason.items() if number]
    assert [reason for reason in reasons if not errors.for_reason(reason)] == []


def test_stubs_that_a_program_generates_import_beside_the_package(script):
    text = """
        import sys
        sys.path.append(sys.argv[1])
        from tollkeeper import api
        from tollkeeper.v1 import session_pb2
        print(session_pb2.Session.FromString(api.Session(id="x").SerializeToString()).id)
    """
    assert script(text, BUILD / "python") == "x"


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("", "Tollkeeper TollkeeperSession CheckReport AuditFailedError Backend BaseCheck Signal"),
        (".core", "Tollkeeper TollkeeperSession CheckReport AuditFailedError"),
        (".checks.base", "BaseCheck CheckResult"),
        (".checks.polars", "NullCheck RowCountCheck ExpressionCheck SqlCheck UniqueCheck"),
        (".backends.base", "Backend"),
        (".signals.base", "Signal DqResult"),
        (".parser", "extract_lineage ParseResult"),
    ],
)
def test_the_older_librarys_imports_work(module, names):
    assert set(names.split()) <= set(dir(importlib.import_module("tollkeeper" + module)))
