"""Appends orders to the branch that `tollkeeper run` opened.

Usage: load.py LAKE create|show|ID...
"""

import os
import sys

import pyarrow as pa
from pyiceberg.catalog import load_catalog  # type: ignore[import-not-found]

lake, *words = sys.argv[1:]
catalog = load_catalog("default", uri=f"sqlite:///{lake}/catalog.db", warehouse=f"file://{lake}")

if words == ["create"]:
    catalog.create_namespace("shop")
    catalog.create_table("shop.orders", pa.schema([("id", pa.int64())]))
elif words == ["show"]:
    rows = catalog.load_table("shop.orders").scan().to_arrow()
    print("main holds the ids", sorted(rows["id"].to_pylist()))
else:
    # The table is loaded after its branch was made, so the append starts from main's rows.
    table = catalog.load_table(os.environ["TOLLKEEPER_TABLE"])
    table.append(pa.table({"id": [int(w) for w in words]}), branch=os.environ["TOLLKEEPER_REF"])
