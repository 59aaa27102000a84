"""Runs one peer on one file, or writes the file. Imports and start-up are not timed."""

import json
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import workload
from workload import CONDITIONS, KEYS, NOT_NULL, STATUSES

os.environ["SODA_CORE_TELEMETRY_ENABLED"] = "false"


def generate(path, rows):
    import duckdb

    duckdb.sql(f"COPY ({workload.select(int(rows))}) TO '{path}'")


def polars_conditions(pl):
    return [
        pl.col("amount").is_between(0, 10000),
        pl.col("quantity").is_between(1, 100),
        pl.col("status").is_in(STATUSES),
    ]


def polars(path):
    """One streaming query. The composite key is only hashed, and its ties are not verified."""
    import polars as pl

    def run():
        scan = pl.scan_csv if path.endswith(".csv") else pl.scan_parquet
        counts = [
            *(pl.col(column).null_count() for column in NOT_NULL),
            (pl.len() < 1).cast(pl.Int64),
            *((~condition).fill_null(True).sum() for condition in polars_conditions(pl)),
            pl.len() - pl.col(KEYS[0][0]).n_unique(),
            pl.len() - pl.struct(KEYS[1]).hash().n_unique(),
        ]
        query = scan(path).select(count.alias(str(i)) for i, count in enumerate(counts))
        return query.collect(engine="streaming").row(0)

    return run


def duckdb(path):
    """One query, likewise."""
    import duckdb

    counts = [
        *(f"count(*) - count({column})" for column in NOT_NULL),
        "(count(*) < 1)::INT",
        *(f"count(*) - count_if({condition})" for condition in CONDITIONS),
        f"count(*) - count(DISTINCT {KEYS[0][0]})",
        f"count(*) - count(DISTINCT hash({', '.join(KEYS[1])}))",
    ]
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    return lambda: connection.execute(f"SELECT {', '.join(counts)} FROM '{path}'").fetchone()


def pandera(path):
    import pandera.polars as pa
    import polars as pl
    from pandera.errors import SchemaErrors

    schema = pa.DataFrameSchema(
        {
            **{column: pa.Column(unique=[column] == KEYS[0]) for column in NOT_NULL},
            "amount": pa.Column(checks=pa.Check.in_range(0, 10000)),
            "quantity": pa.Column(checks=pa.Check.in_range(1, 100)),
            "status": pa.Column(checks=pa.Check.isin(STATUSES)),
        },
        unique=KEYS[1],
    )

    def run():
        frame = pl.read_csv(path)
        failures = []
        try:
            schema.validate(frame, lazy=True)
        except SchemaErrors as errors:
            failures = errors.failure_cases.select("column", "check").rows()

        def count(column, check):
            return sum(column in (None, at) and check in name for at, name in failures)

        return [
            *(count(column, "not_nullable") for column in NOT_NULL),
            int(frame.height < 1),
            count("amount", "in_range"),
            count("quantity", "in_range"),
            count("status", "isin"),
            # It lists both rows of a pair.
            count(KEYS[0][0], "field_uniqueness") // 2,
            count(None, "multiple_fields_uniqueness") // 2,
        ]

    return run


def soda(path):
    import duckdb
    from soda_core.contracts import verify_contract_locally
    from soda_duckdb import DuckDBDataSource

    def check(number, kind, **fields):
        return {kind: {"name": str(number), **fields}}

    columns = {column: [check(i, "missing")] for i, column in enumerate(NOT_NULL)}
    columns["amount"] = [check(5, "invalid", valid_min=0, valid_max=10000)]
    columns["quantity"] = [check(6, "invalid", valid_min=1, valid_max=100)]
    columns["status"] = [check(7, "invalid", valid_values=STATUSES)]
    columns[KEYS[0][0]].append(check(8, "duplicate"))
    contract = {
        "dataset": "bench/main/orders",
        "columns": [{"name": name, "checks": checks} for name, checks in columns.items()],
        "checks": [check(4, "row_count"), check(9, "duplicate", columns=KEYS[1])],
    }
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")

    def run():
        connection.execute(f"CREATE VIEW orders AS FROM '{path}'")
        with tempfile.NamedTemporaryFile("w", suffix=".yml") as file:
            json.dump(contract, file)
            file.flush()
            source = DuckDBDataSource.from_existing_cursor(connection, "bench")
            session = verify_contract_locally(data_sources=[source], contract_file_path=file.name)
        results = session.contract_verification_results[0].check_results
        counts = {int(result.check.name): int(result.threshold_value) for result in results}
        counts[4] = int(counts[4] < 1)
        return [counts[number] for number in range(10)]

    return run


def python_tollkeeper(path):
    from tollkeeper.checks import polars as checks

    suite = [
        *map(checks.NullCheck, NOT_NULL),
        checks.RowCountCheck(1),
        *(checks.SqlCheck(condition, condition) for condition in CONDITIONS),
        *map(checks.UniqueCheck, KEYS),
    ]
    return lambda: [
        0 if result.passed else int(result.details.split()[0])
        for result in (check.run(path) for check in suite)
    ]


def megabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def measure(run):
    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_SELF)[:2])

    idle, cpu_before, start = megabytes("VmRSS"), cpu(), time.perf_counter()
    counts = [int(count) for count in run()]
    wall = time.perf_counter() - start
    return {
        "wall": wall,
        "cpu": cpu() - cpu_before,
        "mb": megabytes("VmHWM") - idle,
        "counts": counts,
    }


PEERS = {peer.__name__: peer for peer in (polars, duckdb, pandera, soda, python_tollkeeper)}

if __name__ == "__main__":
    if sys.argv[1] == "generate":
        generate(*sys.argv[2:])
    else:
        print(json.dumps(measure(PEERS[sys.argv[1]](sys.argv[2]))))
