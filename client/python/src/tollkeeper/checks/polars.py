"""ExpressionCheck, whose condition may be a Polars expression.

The other names are here because the library `tollkeeper` 0.1 has them here.
"""

from pathlib import Path
from typing import Any, Unpack

from tollkeeper import api
from tollkeeper._formats import format_by_name, parts_of
from tollkeeper.checks.base import CheckResult
from tollkeeper.checks.builtin import (
    DaemonCheck,
    NullCheck,
    RowCountCheck,
    SqlCheck,
    Tuning,
    UniqueCheck,
)
from tollkeeper.checks.expressions import Expr
from tollkeeper.errors import UnsupportedError

__all__ = ["ExpressionCheck", "NullCheck", "RowCountCheck", "SqlCheck", "UniqueCheck"]


class ExpressionCheck(DaemonCheck):
    """A condition is true for every row. The daemon evaluates one that is made with `col`; one
    that is made with Polars runs here, on the sealed data as Polars reads it."""

    def __init__(self, name: str, expr: Any, **options: Unpack[Tuning]) -> None:
        super().__init__("expression", None, {**options, "name": name})
        self.expr = expr
        if isinstance(expr, Expr):
            return
        if not type(expr).__module__.startswith("polars."):
            raise TypeError(f"{expr!r} is made with neither col() nor Polars; for SQL use SqlCheck")
        if options:
            raise TypeError(f"a check of a Polars expression takes no {', '.join(options)}")

    def to_proto(self) -> api.Check | None:
        if not isinstance(self.expr, Expr) or type(self).run is not ExpressionCheck.run:
            return None
        return api.Check(**{**self.fields, "expression": self.expr.to_proto()})

    def run(self, version_ref: str, *, conn: Any | None = None) -> CheckResult:
        if isinstance(self.expr, Expr):
            return super().run(version_ref)
        import polars

        verdicts = _scan(Path(version_ref)).select(self.expr).collect()
        if not verdicts.width or any(kind != polars.Boolean for kind in verdicts.dtypes):
            raise UnsupportedError(f"the expression gives {verdicts.dtypes}, not true or false")
        held = verdicts.select(polars.all_horizontal(polars.all().fill_null(False))).to_series()
        violations = int((~held).sum())
        details = f"{violations:,} of {len(held):,} rows violate it"
        return CheckResult(self.name, not violations, details, violations=violations)


def _scan(path: Path) -> Any:
    import polars

    files = parts_of(path) if path.is_dir() else [path]
    match format_by_name(path.name) or format_by_name(files[0].name):
        case api.FORMAT_PARQUET:
            return polars.scan_parquet(files, glob=False, hive_partitioning=False)
        case api.FORMAT_JSONL:
            frames = [polars.read_ndjson(f.read_bytes(), infer_schema_length=None) for f in files]
            return polars.concat(frames, how="diagonal_relaxed").lazy()
        case api.FORMAT_CSV:
            return polars.scan_csv(files, glob=False, infer_schema_length=None)
    raise UnsupportedError(f"Polars cannot read {path}", "make the expression with tollkeeper.col")
