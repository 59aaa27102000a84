"""Data frames go up unchanged, and Polars expressions run on the sealed data."""

import gzip
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from tollkeeper import (
    AuditFailedError,
    BaseCheck,
    CheckResult,
    ExpressionCheck,
    NullCheck,
    Options,
    Tollkeeper,
    col,
)

ROWS = {
    "id": [1, 2, 3],
    "read": ["Zoë", None, 'a,"b"\nc'],
    "share": [0.1234567890123456, -1.5, 2.5],
}
READERS = {"csv": pl.read_csv, "parquet": pl.read_parquet, "jsonl": pl.read_ndjson}


@pytest.fixture
def tk(daemon):
    return Tollkeeper(Options((daemon.address,)))


@pytest.mark.parametrize("format", READERS)
def test_every_kind_of_frame_is_published_as_it_was(tk, format):
    frames = [pd.DataFrame(ROWS), pd.DataFrame(ROWS).set_index("id"), pl.DataFrame(ROWS)]
    for frame in [*frames, pl.LazyFrame(ROWS), pa.table(ROWS), pa.record_batch(ROWS)]:
        session = tk.table("t", format=format).upload(frame)
        session.audit([NullCheck("id"), NullCheck("read")], on_failure="continue").publish()
        assert [result.violations for result in session.report.results] == [0, 1], type(frame)
        assert READERS[format](session.published_ref).to_dict(as_series=False) == ROWS


@pytest.mark.parametrize("format", READERS)
def test_polars_and_the_daemon_count_alike(tk, format):
    checks = [
        ExpressionCheck(f"{number} {column.__module__}", condition)
        for column in (col, pl.col)
        for number, condition in enumerate([column("share") > 0, column("read") == "Zoë"])
    ]
    session = tk.table("t", format=format).upload(pl.DataFrame(ROWS))
    results = session.audit(checks, on_failure="continue").report.results
    assert [r.violations for r in results] == [1, 2, 1, 2]
    assert [r.reported for r in results] == [False, False, True, True]


def test_polars_reads_a_folder_of_parts_at_the_ref(tk):
    def spark_like(ref):
        Path(ref).mkdir()
        (Path(ref) / "_SUCCESS").touch()
        for name in ("part-[0].parquet", "part-1.parquet"):
            pl.DataFrame(ROWS).write_parquet(Path(ref) / name)

    session = tk.table("t", format="parquet").write(spark_like)
    with pytest.raises(AuditFailedError, match="2 of 6 rows"):
        session.audit([ExpressionCheck("positive", pl.col("share") > 0)])


@pytest.mark.parametrize("expression", [pl.col("id"), pl.col("missing") > 0, pl.col("^none$") > 0])
def test_an_expression_that_gives_no_verdict_is_an_error(tk, expression):
    session = tk.table("t").upload(pl.DataFrame(ROWS))
    with pytest.raises(AuditFailedError) as raised:
        session.audit([ExpressionCheck("x", expression)], on_failure="continue")
    assert raised.value.failed[0].outcome == "error"


def test_a_custom_check_may_answer_with_numpys_bool(tk):
    class HasIds(BaseCheck):
        def run(self, version_ref, *, conn=None):
            return CheckResult(self.name, pd.read_csv(version_ref)["id"].notna().all())

    assert tk.table("t").upload(pd.DataFrame(ROWS)).audit([HasIds()]).report.passed


@pytest.mark.parametrize("format", READERS)
def test_loaded_data_becomes_every_kind_of_frame(daemon, tmp_path, monkeypatch, format):
    rows = {"id": [1, 2], "name": ["Zoë", 'a,"b"'], "share": [0.25, -1.5]}
    frame = pl.DataFrame(rows)
    write = {"csv": frame.write_csv, "parquet": frame.write_parquet}.get(format, frame.write_ndjson)

    def parts(ref):
        Path(ref).mkdir()
        (Path(ref) / "_SUCCESS").touch()
        for name in ("part-[0]", "part-1"):
            write(Path(ref) / (name + Path(ref).suffix))

    monkeypatch.chdir(tmp_path)
    tk = Tollkeeper(Options((daemon.address,), data_cache=tmp_path / "ds=1"))
    for writer, copies in ((write, 1), (parts, 2)):
        tk.table(f"t{copies}", format=format).write(writer).audit([NullCheck("id")]).publish()
        data, wanted = tk.load(f"t{copies}"), {key: rows[key] * copies for key in rows}
        assert data.to_pandas().to_dict("list") == wanted
        assert data.to_polars().to_dict(as_series=False) == wanted
        assert data.to_arrow().to_pydict() == wanted


def test_compressed_data_becomes_every_kind_of_frame(daemon, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tk = Tollkeeper(Options((daemon.address,), data_cache=tmp_path))
    for format, text in (("csv", b"id\n1\n"), ("jsonl", b'{"id": 1}\n')):
        session = tk.table(format, format=format).upload(gzip.compress(text))
        session.audit([NullCheck("id")]).publish()
        data = tk.load(format)
        assert data.to_pandas().to_dict("list") == data.to_arrow().to_pydict() == {"id": [1]}
        assert data.to_polars().to_dict(as_series=False) == {"id": [1]}
