"""Files as people save them, through the command line and the daemon."""

import gzip
import json
from pathlib import Path

import pytest
from support.daemon import Daemon

LINES = (Path(__file__).parent / "csv_cases.jsonl").read_text(encoding="utf-8").splitlines()
CASES = [json.loads(line) for line in LINES]


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")

    def run(content, *flags, name="data.csv"):
        (folder / name).write_bytes(content)
        return daemon("check", folder / name, *flags, "--json")

    # Small blocks, so that the longer cases surprise a reader that has already guessed.
    with Daemon(folder / "home", '[audit]\nblock_size = "16KiB"') as daemon:
        yield run


def outcomes(report):
    return [(result["outcome"], int(result["violations"])) for result in report["results"]]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_csv_case(check, case):
    text = case["text"]
    if not isinstance(text, str):
        text = "".join(piece * times for piece, times in text)
    reply = check(text.encode(case.get("encoding", "utf-8")), *case["checks"])
    if "error" in case:
        (result,) = reply.expect(1).json["report"]["results"]
        assert result["outcome"] == "OUTCOME_ERROR"
        assert all(word in result["details"] for word in case["error"]), result["details"]
        return
    report = reply.expect(1 if any(case["violations"]) else 0).json["report"]
    assert outcomes(report) == [
        ("OUTCOME_FAILED" if count else "OUTCOME_PASSED", count) for count in case["violations"]
    ]
    assert int(report["row_count"]) == case["rows"]
    assert report["notes"] or not case.get("noted")


def test_compressed_json_lines(check):
    content = gzip.compress(b'{"buyer": {"id": 1}}\n\n{"buyer": {}}\n')
    reply = check(content, "--not-null", "buyer.id", name="data.jsonl.gz")
    (result,) = reply.expect(1).json["report"]["results"]
    assert result["details"] == "1 of 2 rows, first at line 3"


def test_a_declared_reading_settles_an_ambiguous_file(check):
    content = b"day;price\n01/02/2026;1.234\n"
    flags = ["--expect", "day = DATE '2026-02-01' AND price = 1234"]
    assert outcomes(check(content, *flags).json["report"]) == [("OUTCOME_ERROR", 0)]
    check(content, *flags, "--date-format", "%d/%m/%Y", "--decimal-mark", ",").expect(0)
