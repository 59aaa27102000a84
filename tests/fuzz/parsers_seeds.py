"""Writes each target of parsers_fuzzer.cc a folder of first inputs, and a dictionary."""

import gzip
import json
import re
import sys
from pathlib import Path

from tollkeeper.v1.checks_pb2 import Check

ROOT = Path(__file__).parents[2]
HASH = "5f" * 32


def matches(pattern, *globs):
    texts = [path.read_text() for glob in globs for path in sorted(ROOT.glob(glob))]
    return [found for text in texts for found in re.findall(pattern, text, re.S)]


def lines(*values):
    return "\n".join(map(json.dumps, values))


def checks():
    literals = [{"text": "it's"}, {"integer": 1}, {"number": "1e-9"}, {"date": "2026-01-15"}]
    for op in range(1, 21):
        for literal in literals:
            call = {"op": op, "arguments": [{"column": "a" * op}, {"literal": literal}]}
            yield Check(expression={"call": call})
    yield Check(not_null={"column": "a"}, threshold={"percent": 1})
    yield Check(unique={"columns": ["a", "b"]})
    yield Check(row_count={"min": 1, "max": 2})


def metadata():
    items = {"type": "list", "element-id": 3, "element": "decimal(9, 2)"}
    fields = [{"id": 1, "name": "a", "type": "long"}, {"id": 2, "name": "b", "type": items}]
    spec = {"spec-id": 0, "fields": [{"source-id": 1, "field-id": 1000, "transform": "identity"}]}
    return {
        "format-version": 2,
        "table-uuid": "u",
        "location": "/db/t",
        "current-schema-id": 0,
        "schemas": [{"type": "struct", "schema-id": 0, "fields": fields}],
        "partition-specs": [spec],
        "current-snapshot-id": 2,
        "refs": {"main": {"snapshot-id": 2, "type": "branch"}},
        "snapshots": [
            {"snapshot-id": n, "parent-snapshot-id": n - 1, "manifest-list": "/l"} for n in (1, 2)
        ],
    }


def engine_replies():
    signature = {"rawType": "decimal", "arguments": [{"value": 9}, {"value": 0}]}
    columns = [{"name": "a", "typeSignature": signature, "type_text": "DECIMAL(9,0)"}]
    error = {"errorType": "USER_ERROR", "message": "line 1:2: no", "sql_state": "42000"}
    done = {
        "statement_id": "s",
        "status": {"state": "SUCCEEDED"},
        "manifest": {"schema": {"columns": columns}, "total_row_count": 1},
        "result": {"data_array": [["UTC"]]},
    }
    yield lines({"nextUri": "https://127.0.0.1/2"}, {"id": "q", "columns": columns, "data": [[1]]})
    yield lines({"error": error})
    yield lines(done, done)
    yield lines(done, {"statement_id": "s", "status": {"state": "FAILED", "error": error}})


ROWS = lines({"a": 1, "b": {"c": [1.5, None]}}, {"A": "é", "d": "2026-01-15"}, {"a": 2**64})
FILE = {"name": "", "size": 1, "sha256": HASH}
SNAPSHOT = {"subject": "s", "format": "FORMAT_CSV", "suffix": ".csv", "files": [FILE]}
VALUES = ['"7d"', '"1h30m"', '"2GiB"', '"1.5MB"', "12", "true", '["x", "../y"]', '"file:///a"']

# By target: the seeds, and the sources whose quoted words make the dictionary.
TARGETS = {
    "archive": (
        [lines({"format_version": 1} | r) for r in (SNAPSHOT, {"label": "l", "objects": [HASH]})],
        "archive/records.cc",
    ),
    "check": ([check.SerializeToString() for check in checks()], "audit/literals.cc"),
    "contract": (
        matches(r'R"\((.*?)\)"', "tests/contracts/*.cc")
        + matches(r"```(?:toml|yaml)\n(.*?)```", "docs/contracts.md"),
        "contracts/*.cc",
    ),
    "engine": (engine_replies(), "audit/engines/[dt]*.cc"),
    "json_lines": (
        [ROWS, ROWS.encode("utf-16"), gzip.compress(ROWS.encode()), b'{"a": "\xe9"}\r\n'],
        "audit/files/json_lines.cc",
    ),
    "metadata": ([lines(metadata())], "backends/iceberg/format/[st]*.cc"),
    "names": (
        [
            "a.b",
            "a.*",
            "ds 2026",
            "[::1]:80",
            "s3a://b/k/",
            "file:///a",
            "https://u:p@localhost/?k=v",
        ],
        "objects/address.cc",
    ),
    "settings": ([f"[a]\nk = {v}\n[a.b]\nk = {v}" for v in VALUES], "settings/*.cc"),
    "sql": (
        [
            *matches(r'(?:Expect|Query)\("([^"]+)"', "tests/audit/*.cc"),
            "SELECT E'\\'', $a$ ) $a$, `b` /* ( */ FROM {published} -- ;",
        ],
        "audit/duckdb/syntax_tree.cc",
    ),
}

for target, (seeds, sources) in TARGETS.items():
    folder = Path(sys.argv[1], target)
    folder.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed.encode() if isinstance(seed, str) else seed)
    words = {'"null"', *matches(r'"[\w.:-]{2,40}"', f"server/{sources}")}
    folder.with_suffix(".dict").write_text("\n".join(sorted(words)))
