"""Feeds mangled text to the parsers that only a whole program reaches, without coverage.

They are the HTTP API's paths and queries, and the command line's checks. Usage: outside.py SECONDS
"""

import collections
import random
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

from support.daemon import Daemon

PIECES = [
    *"=,.:%-+*'\"\\ (){}&?/#é\t",
    "..",
    "inf",
    "nan",
    "0",
    "1e999",
    "9" * 19,
    "9" * 40,
    "ns",
    "d",
]
PARAMETERS = {
    "table": "sales",
    "ctx.ds": "2026-01-15",
    "any": "true",
    "fail_fast": "true",
    "grace": "5m",
    "after_revision": "1",
    "after_time": "2026-01-15T06:00:00.5+01:00",
}
FLAGS = {
    "--unique": "id,amount",
    "--min-rows": "1",
    "--accepted-values": "id=1,2\\,3",
    "--range": "amount=-1.5..2e3",
    "--pattern": "day=^[0-9]+",
    "--length": "day=1..10",
    "--schema": "id:integer,day",
    "--freshness": "day=1d12h",
    "--references": "id=sales:id",
    "--row-drift": "10%",
    "--null-drift": "id=5",
    "--threshold": "5%",
    "--window": "10",
    "--header-line": "1",
    "--date-format": "%Y-%m-%d",
    "--column-type": "day=date",
    "--ctx": "ds=2026-01-15",
}


def mangled(text):
    for _ in range(random.randint(0, 3)):
        at = random.randint(0, len(text))
        text = text[:at] + random.choice(["", *PIECES]) + text[at + random.randint(0, 3) :]
    return text


def try_http(daemon):
    pairs = random.sample(sorted(PARAMETERS.items()), random.randint(0, 3))
    query = "&".join(mangled(f"{name}={value}") for name, value in pairs)
    path = f"/v1/signals{mangled('/sales')}?{query}"
    status, body = daemon.http(quote(path, safe="/?&=%"))
    # Nothing has been published, so nothing is ready.
    assert status in (400, 404), f"{path!r} gave {status}: {body}"
    return f"HTTP {status}"


def try_flags(daemon):
    flag, value = random.choice(sorted(FLAGS.items()))
    word = f"{flag}={mangled(value)}"
    reply = daemon("check", daemon.home / "sales.csv", "--not-null", "id", word)
    assert reply.code in (0, 1, 2), f"{word!r} gave {reply.code}: {reply.err}"
    return f"exit {reply.code}"


with tempfile.TemporaryDirectory() as home, Daemon(home) as daemon:
    Path(home, "sales.csv").write_text("id,amount,day\n1,10,2026-01-15\n")
    outcomes = collections.Counter()
    for attempt in (try_http, try_flags):
        end = time.monotonic() + float(sys.argv[1])
        while time.monotonic() < end:
            outcomes[attempt(daemon)] += 1
    print(dict(sorted(outcomes.items())))
