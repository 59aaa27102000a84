"""The checks that an audit can run."""

from tollkeeper.checks.base import BaseCheck, CheckReport, CheckResult, Sample
from tollkeeper.checks.builtin import (
    AcceptedValuesCheck,
    DriftCheck,
    FreshnessCheck,
    LengthCheck,
    MetricCheck,
    NullCheck,
    PatternCheck,
    PrimaryKeyCheck,
    QueryCheck,
    RangeCheck,
    ReferencesCheck,
    RowCountCheck,
    SchemaCheck,
    SqlCheck,
    UniqueCheck,
)
from tollkeeper.checks.expressions import Expr, col, lit
from tollkeeper.checks.polars import ExpressionCheck

__all__ = [
    "AcceptedValuesCheck",
    "BaseCheck",
    "CheckReport",
    "CheckResult",
    "DriftCheck",
    "Expr",
    "ExpressionCheck",
    "FreshnessCheck",
    "LengthCheck",
    "MetricCheck",
    "NullCheck",
    "PatternCheck",
    "PrimaryKeyCheck",
    "QueryCheck",
    "RangeCheck",
    "ReferencesCheck",
    "RowCountCheck",
    "Sample",
    "SchemaCheck",
    "SqlCheck",
    "UniqueCheck",
    "col",
    "lit",
]
