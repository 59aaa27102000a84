"""Writes the CSV fuzzer's first inputs into a folder."""

import gzip
import json
import sys
from pathlib import Path

CASES = Path(__file__).parents[1] / "e2e/csv_cases.jsonl"
VALUES = """n;d;b
1.234,5;2026-01-15T10:00:00.5+01:00;true
-1e-3;13/02/2026 1:05 PM;NA
12 345;Jan 5, 2026;no
"""

files = [VALUES.encode(), gzip.compress(VALUES.encode())]
for case in map(json.loads, CASES.read_text(encoding="utf-8").splitlines()):
    if isinstance(case["text"], str):
        files.append(case["text"].encode(case.get("encoding", "utf-8")))
for number, content in enumerate(files):
    (Path(sys.argv[1]) / f"seed-{number}").write_bytes(b"\x08\x00" + content)
