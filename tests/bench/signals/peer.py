"""Open-to-publish cycles of the Python library `tollkeeper`, with its SQLite store.

Usage: peer.py FOLDER FILE COUNT CLIENTS. It prints the cycles per second.
"""

import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tollkeeper import CsvBackend, SqliteSignalStore, Tollkeeper
from tollkeeper.checks.polars import NullCheck, RowCountCheck, UniqueCheck

folder, file, count, clients = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
SqliteSignalStore(folder / "signals.db")


def client(number):
    backend = CsvBackend(folder / "staging", folder / "published")
    gate = Tollkeeper(backend, SqliteSignalStore(folder / "signals.db"))
    for _ in range(count // clients):
        session = gate.table(f"cycle_{number}").write(lambda ref: shutil.copy(file, ref))
        session.audit([NullCheck("id"), UniqueCheck(["id"]), RowCountCheck(1000)]).publish()


start = time.perf_counter()
with ThreadPoolExecutor(clients) as pool:
    list(pool.map(client, range(clients)))
print(count // clients * clients / (time.perf_counter() - start))
