"""File formats: telling them by name, and writing data frames in them."""

import json
import re
from pathlib import Path
from typing import IO, Any

from tollkeeper import _values, api
from tollkeeper.errors import InvalidArgumentError


def format_by_name(name: str) -> "api.Format | None":
    suffix = Path(re.sub(r"\.(gz|zst|zstd)$", "", name.lower())).suffix
    if suffix in (".csv", ".tsv"):
        return api.FORMAT_CSV
    if suffix in (".jsonl", ".ndjson", ".json"):
        return api.FORMAT_JSONL
    return api.FORMAT_PARQUET if suffix == ".parquet" else None


def from_word(word: str | None) -> api.Format:
    format: api.Format = _values.choice(api.Format, "FORMAT_", word)
    return format


def to_word(format: int) -> str:
    return _values.word(api.Format, "FORMAT_", format)


def parts_of(folder: Path) -> list[Path]:
    """A folder's part files, without markers such as _SUCCESS."""
    parts = sorted(path for path in folder.iterdir() if not path.name.startswith(("_", ".")))
    if not parts:
        raise InvalidArgumentError(f"{folder} holds no part files")
    for part in parts:
        if not part.is_file():
            raise InvalidArgumentError(
                f"{part} is not a regular file",
                "a folder holds part files only; publish each partition with its own context",
            )
    return parts


def write_frame(frame: Any, file: IO[bytes], format: api.Format) -> None:
    # Told by class, so that no library is imported that the caller does not use.
    libraries = {cls.__module__.partition(".")[0] for cls in type(frame).__mro__}
    if "pandas" in libraries and hasattr(frame, "columns"):
        _write_pandas(frame, file, format)
    elif "polars" in libraries and hasattr(frame, "lazy"):
        _write_polars(frame.lazy().collect(), file, format)
    elif hasattr(frame, "__arrow_c_stream__"):
        _write_arrow(frame, file, format)
    else:
        raise TypeError(
            f"cannot upload a {type(frame).__name__}: give a path, bytes, a file object, "
            "or a pandas, Polars or Arrow table"
        )


def _write_pandas(frame: Any, file: IO[bytes], format: api.Format) -> None:
    # An index with a name is data, such as the keys of a groupby. One without is row numbers.
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    if format == api.FORMAT_PARQUET:
        frame.to_parquet(file, index=False)
    elif format == api.FORMAT_JSONL:
        # to_json would round numbers.
        _write_json(frame.astype(object).where(frame.notna(), None).to_dict("records"), file)
    else:
        frame.to_csv(file, index=False, mode="wb", lineterminator="\n")


def _write_polars(frame: Any, file: IO[bytes], format: api.Format) -> None:
    if format == api.FORMAT_PARQUET:
        frame.write_parquet(file)
    elif format == api.FORMAT_JSONL:
        frame.write_ndjson(file)
    else:
        frame.write_csv(file)


def _write_arrow(frame: Any, file: IO[bytes], format: api.Format) -> None:
    import pyarrow.csv
    import pyarrow.parquet

    table = pyarrow.table(frame)
    if format == api.FORMAT_PARQUET:
        pyarrow.parquet.write_table(table, file)
    elif format == api.FORMAT_JSONL:
        for batch in table.to_batches(10_000):
            _write_json(batch.to_pylist(), file)
    else:
        pyarrow.csv.write_csv(table, file)


def _write_json(rows: list[dict[str, Any]], file: IO[bytes]) -> None:
    for row in rows:
        file.write(json.dumps(row, default=str, ensure_ascii=False).encode() + b"\n")
