"""The embedded engine must see the rows that PyIceberg sees."""

import datetime as dt
import uuid
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from interop.iceberg.lake import ids
from pyiceberg.types import DoubleType, LongType, StringType

MOMENT = dt.datetime(2026, 1, 15, 1, 2, 3, 4)
# An Arrow type, a value, and the same value in SQL.
FLAT = {
    "flag": (pa.bool_(), True, "true"),
    "small": (pa.int32(), -7, "-7"),
    "real": (pa.float64(), 0.1, "0.1::DOUBLE"),
    "money": (pa.decimal128(9, 2), Decimal("-0.05"), "-0.05"),
    "big": (pa.decimal128(30, 2), Decimal("1.25"), "1.25"),
    "day": (pa.date32(), MOMENT.date(), "DATE '2026-01-15'"),
    "clock": (pa.time64("us"), MOMENT.time(), "TIME '01:02:03.000004'"),
    "naive": (pa.timestamp("us"), MOMENT, "TIMESTAMP '2026-01-15 01:02:03.000004'"),
    "zoned": (pa.timestamp("us", "UTC"), MOMENT, "TIMESTAMPTZ '2026-01-15 02:02:03.000004+01'"),
    "text": (pa.string(), "é [1]/'", "'é [1]/'''"),
    "bytes": (pa.binary(), b"\xff", "unhex('ff')"),
}
OTHER = {
    "key": (pa.uuid(), uuid.UUID(int=1).bytes, f"UUID '{uuid.UUID(int=1)}'"),
    "items": (pa.list_(pa.int64()), [1, None], "[1, NULL]"),
    "pairs": (pa.map_(pa.string(), pa.int64()), [("a", 1)], "MAP {'a': 1}"),
    "record": (pa.struct([("a", pa.string())]), {"a": "b"}, "{'a': 'b'}"),
}


def one_value_and_one_null(columns):
    arrays = {name: pa.array([value, None], kind) for name, (kind, value, _) in columns.items()}
    checks = []
    for name, (_, _, sql) in columns.items():
        checks += ["--expect", f'"{name}" IS NOT DISTINCT FROM {sql}', "--not-null", name]
    return pa.table(arrays), checks


def test_every_type(lake):
    rows, checks = one_value_and_one_null(FLAT | OTHER)
    session = lake.stage(lake.create(rows.schema), rows)
    assert session.audit(*checks) == [1] * (len(checks) // 2)


@pytest.mark.parametrize(
    "properties",
    [
        {"format-version": "1"},
        {"write.avro.compression-codec": "zstd"},
        {"write.avro.compression-codec": "snappy"},
        {"write.metadata.metrics.default": "none"},
        {"commit.manifest-merge.enabled": "true", "commit.manifest.min-count-to-merge": "2"},
    ],
    ids=lambda properties: ",".join(properties.values()),
)
def test_table_properties(local, properties):
    name = local.create(properties=properties)
    local.stage(name, ids(1, None)).passed()("publish").expect(0)
    session = local.stage(name, ids(1, 2))
    checks = ["--min-rows", 3, "--not-null", "id", "--unique", "id"]
    assert session.audit(*checks, "--not-null", "id", "--scope", "target") == [1, 0, 1, 1]


def test_counts_come_from_manifests_and_an_append_reads_only_its_own_files(local):
    name = local.create(rows=ids(1, None))
    for task in local.load(name).scan().plan_files():
        Path(task.file.file_path.removeprefix("file://")).unlink()
    session = local.stage(name, ids(2))
    whole = ["--min-rows", 4, "--scope", "target", "--not-null", "id", "--scope", "target"]
    assert session.audit(*whole, "--expect", "id = 2") == [1, 1, 0]
    assert "does not exist" in session.audit("--unique", "id")[0]


def test_schema_evolution(local):
    point = pa.struct([("x", pa.int32()), ("y", pa.int32())])
    schema = pa.schema([("id", pa.int32()), ("a", pa.float32()), ("b", pa.string()), ("p", point)])
    old = pa.Table.from_pylist([{"id": 1, "a": 0.5, "b": "old", "p": {"x": 1, "y": 2}}], schema)
    name = local.create(schema, old)
    with local.load(name).update_schema() as change:
        change.update_column("id", LongType()).update_column("a", DoubleType())
        change.delete_column("b").delete_column("p.x")
    with local.load(name).update_schema() as change:
        change.rename_column("a", "b").rename_column("p.y", "x")
    with local.load(name).update_schema() as change:
        change.add_column("a", StringType())
    new = [{"id": 2**40, "b": 0.25, "p": {"x": 3}, "a": "new"}]
    session = local.stage(name, pa.Table.from_pylist(new, local.load(name).schema().as_arrow()))

    expected = f"(1, 0.5, 2, NULL), ({2**40}, 0.25, 3, 'new')"
    query = f"SELECT id, b, p.x, a FROM {{table}} EXCEPT VALUES {expected}"
    checks = ["--query", query, "--scope", "target", "--not-null", "a", "--scope", "target"]
    assert session.audit(*checks) == [0, 1]
    session("publish").expect(0)
    rows = local.load(name).scan().to_arrow().sort_by("id").to_pylist()
    assert rows == [{"id": 1, "b": 0.5, "p": {"x": 2}, "a": None}, *new]


def test_files_without_field_ids(local, tmp_path):
    rows, checks = one_value_and_one_null(FLAT | OTHER)
    name = local.create(rows.schema)
    file = tmp_path / "lake/part[1].parquet"
    pq.write_table(rows.select(rows.column_names[::-1]), file)
    pq.write_table(ids(1), tmp_path / "lake/part1.parquet")
    session = local.open(name)
    local.load(name).add_files([f"file://{file}"], branch=session.branch)
    assert session.seal().audit(*checks) == [1] * (len(checks) // 2)


def test_identity_partitions_and_the_context(local):
    days = [dt.date(2026, 1, day) for day in (14, 15, 15)]
    rows = pa.table({"id": [1, 2, 3], "day": days, "region": ["EU/West", "EU/West", "US"]})
    name = local.create(rows.schema)
    with local.load(name).update_spec() as spec:
        spec.add_identity("day")
    local.load(name).append(rows)

    session = local.stage(name, rows[1:], "--ctx", "day=2026-01-15")
    checks = ["--min-rows", 9, "--scope", "context", "--unique", "id", "--scope", "context"]
    assert session.audit(*checks) == [5, 2]
    session = local.stage(name, rows[1:], "--ctx", "day=2026-01-15", "--ctx", "region=EU/West")
    assert session.audit(*checks) == [7, 1]


def test_references_and_history_read_published_tables(local):
    parents = local.create(rows=ids(1, 2))
    session = local.stage(local.create(rows=ids(1)), ids(2, 3))
    assert session.audit("--references", f"id={parents}", "--no-breaking-change") == [1, 0]


def test_a_file_outside_the_warehouse_is_not_read(local, tmp_path):
    pq.write_table(ids(1), tmp_path / "private.parquet")
    name = local.create()
    session = local.open(name)
    local.load(name).add_files([f"file://{tmp_path}/private.parquet"], branch=session.branch)
    assert "outside the locations" in session.seal().audit("--expect", "id = 1")[0]


def test_a_nan_does_not_hide_behind_a_files_bounds(local):
    rows = pa.table({"real": [1.0, float("nan"), 2.0]})
    session = local.stage(local.create(rows.schema), rows)
    assert session.audit("--query", 'SELECT * FROM {table} WHERE "real" > 5') == [1]
