"""Spark writes through spark.wap.branch, on the JDBC catalog, and reads what was published."""

import os
import sys
from pathlib import Path

import pytest
from interop.iceberg.lake import Lake
from pyspark.sql import SparkSession
from support.daemon import ROOT

JARS = ",".join(map(str, (ROOT / "build-jars/spark").glob("*.jar")))
LOCAL = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lake")


@pytest.fixture(scope="module")
def database(postgres):
    """Not SQLite, which the JDBC catalog keeps locked against other processes."""
    return postgres.new_database()


def jdbc(database):
    return f"jdbc:{database.replace('postgres@', '')}?user=postgres"


@pytest.fixture
def lake(start_daemon, database, folder):
    uri = database.replace("postgresql:", "postgresql+psycopg2:")
    return Lake(start_daemon, uri, folder.as_uri())


@pytest.fixture(scope="module")
def spark(database, folder):
    os.environ.update(LOCAL)
    builder = SparkSession.builder.master("local[1]")
    for key, value in {
        "jars": JARS,
        "ui.enabled": "false",
        "sql.shuffle.partitions": "1",
        "sql.warehouse.dir": str(folder / "unused"),
        "sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "sql.defaultCatalog": "default",
        "sql.catalog.default": "org.apache.iceberg.spark.SparkCatalog",
        "sql.catalog.default.type": "jdbc",
        "sql.catalog.default.uri": jdbc(database),
        "sql.catalog.default.warehouse": folder.as_uri(),
        "sql.catalog.default.cache-enabled": "false",
    }.items():
        builder.config(f"spark.{key}", value)
    session = builder.getOrCreate()
    yield session
    session.stop()


def create(spark, lake, properties, columns="(id BIGINT)"):
    name = f"{lake.namespace}.t"
    pairs = "".join(f", '{key}' = '{value}'" for key, value in properties.items())
    spark.sql(f"CREATE TABLE {name} {columns} TBLPROPERTIES ('write.wap.enabled' = 'true'{pairs})")
    return name


def stage(spark, lake, name, *statements):
    session = lake.open(name)
    spark.conf.set("spark.wap.branch", session.branch)
    for statement in statements:
        spark.sql(statement)
    spark.conf.unset("spark.wap.branch")
    return session.seal()


def read(spark, name):
    return sorted(row.id for row in spark.table(name).collect())


def test_the_example_job(lake, spark, database, folder):
    name = create(spark, lake, {}, "(id BIGINT, amount DOUBLE)")
    job = [Path(sys.prefix) / "bin/spark-submit", "--master", "local[1]", "--jars", JARS]
    job += ["--conf", "spark.ui.enabled=false", ROOT / "examples/iceberg/spark_job.py"]
    job += [jdbc(database), folder.as_uri()]
    lake.daemon.env |= LOCAL | {"PATH": f"{sys.prefix}/bin:{os.environ['PATH']}"}
    checks = ["--min-rows", 100, "--unique", "id", "--expect", "amount > 0"]
    lake.daemon("run", name, *checks, "--", *job, cwd=folder).expect(0)
    assert read(spark, name) == lake.published(name) == list(range(100))


@pytest.mark.parametrize("version", [1, 2, 3])
def test_spark_reads_and_extends_what_was_published(lake, spark, version):
    name = create(
        spark, lake, {"format-version": version, "write.metadata.compression-codec": "gzip"}
    )
    for row in (1, 2):
        session = stage(spark, lake, name, f"INSERT INTO {name} VALUES ({row})")
        assert session.audit("--expect", f"id = {row}", "--min-rows", 2) == [0, 1]
        assert read(spark, name) == list(range(1, row))
        session("publish").expect(0)
    spark.sql(f"INSERT INTO {name} VALUES (3)")
    assert read(spark, name) == [1, 2, 3]


@pytest.mark.parametrize("granularity", ["file", "partition"])
def test_position_deletes(lake, spark, granularity):
    properties = {f"write.{verb}.mode": "merge-on-read" for verb in ("delete", "update")}
    properties["write.delete.granularity"] = granularity
    name = create(spark, lake, properties, "(id BIGINT, odd BIGINT) PARTITIONED BY (odd)")
    for start in (0, 50):
        spark.sql(f"INSERT INTO {name} SELECT id, id % 2 FROM range({start}, {start + 50})")
    delete = f"DELETE FROM {name} WHERE id % 3 = 0"
    session = stage(spark, lake, name, delete, f"UPDATE {name} SET id = 1000 WHERE id = 1")
    whole = ["--min-rows", 100, "--scope", "target"]
    whole += ["--expect", "id % 3 <> 0 AND id <> 1", "--scope", "target"]
    assert session.audit(*whole, "--expect", "id = 1000", "--min-rows", 2) == [34, 0, 0, 1]
    session("publish").expect(0)
    assert read(spark, name) == [n for n in range(2, 100) if n % 3] + [1000]
    assert spark.table(f"{name}.delete_files").count() > 0


def test_a_migrated_table_takes_values_from_its_partitions(lake, spark, folder):
    source = folder / "hive"
    spark.sql(
        "SELECT id, DATE '2026-01-14' + CAST(id AS INT) AS day FROM range(2)"
    ).write.partitionBy("day").parquet(str(source))
    name = create(spark, lake, {}, "(id BIGINT, day DATE) PARTITIONED BY (day)")
    spark.sql(f"CALL system.add_files('{name}', '`parquet`.`{source}`')")
    session = stage(spark, lake, name, f"INSERT INTO {name} VALUES (2, DATE '2026-01-16')")
    whole = ["--expect", "day = DATE '2026-01-14' + id::INT", "--scope", "target"]
    assert session.audit(*whole, "--min-rows", 4, "--scope", "target") == [0, 1]


@pytest.mark.parametrize(
    ("properties", "feature"),
    [
        ({"format-version": 3, "write.delete.mode": "merge-on-read"}, "deletion vectors"),
        ({"write.format.default": "orc"}, "ORC"),
    ],
)
def test_what_cannot_be_read_is_named(lake, spark, properties, feature):
    name = create(spark, lake, properties)
    insert = f"INSERT INTO {name} SELECT id FROM range(9)"
    session = stage(spark, lake, name, insert, f"DELETE FROM {name} WHERE id % 9 = 1")
    [details] = session.audit("--expect", "id >= 0")
    assert feature in details and "remote engine" in details
