"""Writes real manifests and Parquet footers into a folder, as the fuzzer's first inputs."""

import sys
import tempfile
from pathlib import Path

import pyarrow as pa
from pyiceberg.catalog import load_catalog

corpus = Path(sys.argv[1])
rows = pa.table({"day": ["mon"], "real": [0.5], "items": [[{"a": 1}]]})
with tempfile.TemporaryDirectory() as lake:
    catalog = load_catalog("seeds", uri=f"sqlite:///{lake}/catalog.db", warehouse=f"file://{lake}")
    catalog.create_namespace("db")
    for version, codec in [(1, "null"), (2, "null"), (2, "gzip"), (2, "snappy"), (2, "zstd")]:
        properties = {"format-version": str(version), "write.avro.compression-codec": codec}
        table = catalog.create_table(f"db.{codec}{version}", rows.schema, properties=properties)
        with table.update_spec() as spec:
            spec.add_identity("day")
        table.append(rows)
        table.overwrite(rows)
    for number, file in enumerate(Path(lake).rglob("*.avro")):
        (corpus / f"avro-{number}").write_bytes(file.read_bytes())
    parquet = next(Path(lake).rglob("*.parquet")).read_bytes()
    (corpus / "footer").write_bytes(parquet[-8 - int.from_bytes(parquet[-8:-4], "little") : -8])
