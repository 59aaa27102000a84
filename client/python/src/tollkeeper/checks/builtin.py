"""The checks that the daemon runs. checks.proto says what each one counts."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict, Unpack

from tollkeeper import _values, api
from tollkeeper.checks.base import BaseCheck, CheckResult
from tollkeeper.checks.expressions import constant
from tollkeeper.errors import InvalidArgumentError, UnsupportedError

Columns = str | Iterable[str]


class Tuning(TypedDict, total=False):
    """Keywords that every check of the daemon takes."""

    severity: Literal["error", "warn"]
    # How many violations pass: a number of rows, or a share such as "2%".
    threshold: int | str
    # More violations than this, within the tolerance, give a warning.
    warn_threshold: int | str
    # A SQL condition that picks the rows to check.
    where: str
    scope: Literal["written", "context", "target"]


class Named(Tuning, total=False):
    name: str


class DaemonCheck(BaseCheck):
    """`fields` is an `api.Check` as plain data, so that a check can be copied and pickled."""

    def __init__(self, kind: str, body: Any, options: Mapping[str, Any]) -> None:
        if unknown := options.keys() - Named.__annotations__.keys():
            raise TypeError(f"{type(self).__name__} takes no {', '.join(sorted(unknown))}")
        self.fields: dict[str, Any] = {
            "name": options.get("name"),
            "severity": _values.choice(api.Check.Severity, "SEVERITY_", options.get("severity")),
            "threshold": _threshold(options.get("threshold")),
            "warn_threshold": _threshold(options.get("warn_threshold")),
            "where": options.get("where"),
            "scope": _values.choice(api.Scope, "SCOPE_", options.get("scope")),
            kind: body,
        }

    @property
    def name(self) -> str:
        return self.fields["name"] or type(self).__name__

    def run(self, version_ref: str, *, conn: Any | None = None) -> CheckResult:
        raise UnsupportedError(f"{self.name} runs in the daemon", "give it to session.audit()")

    def to_proto(self) -> api.Check | None:
        # A subclass with a `run` of its own means it to be used.
        return api.Check(**self.fields) if type(self).run is DaemonCheck.run else None


def _threshold(limit: int | str | None) -> dict[str, float] | None:
    if limit is None:
        return None
    if isinstance(limit, int):
        return {"count": limit}
    if isinstance(limit, str) and limit.endswith("%") and limit[:-1].replace(".", "", 1).isdigit():
        return {"percent": float(limit[:-1])}
    raise InvalidArgumentError(
        f"{limit!r} is no tolerance", 'give a count, or a share such as "2%"'
    )


def _names(columns: Columns) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns)


def _value(value: object) -> dict[str, Any]:
    return {field.name: content for field, content in constant(value).ListFields()}


class NullCheck(DaemonCheck):
    """The column has no NULL."""

    def __init__(self, column: str, **options: Unpack[Named]) -> None:
        super().__init__("not_null", {"column": column}, options)


class RowCountCheck(DaemonCheck):
    """The number of rows is within these bounds."""

    def __init__(
        self, min_rows: int | None = None, max_rows: int | None = None, **options: Unpack[Named]
    ) -> None:
        super().__init__("row_count", {"min": min_rows, "max": max_rows}, options)


class UniqueCheck(DaemonCheck):
    """No key repeats. NULLs equal each other, unless they are ignored."""

    def __init__(
        self, columns: Columns, *, ignore_nulls: bool = False, **options: Unpack[Named]
    ) -> None:
        body = {"columns": _names(columns), "ignore_nulls": ignore_nulls}
        super().__init__("unique", body, options)


class PrimaryKeyCheck(DaemonCheck):
    """No key repeats or holds a NULL."""

    def __init__(self, columns: Columns, **options: Unpack[Named]) -> None:
        super().__init__("primary_key", {"columns": _names(columns)}, options)


class SqlCheck(DaemonCheck):
    """A SQL condition is true for every row."""

    def __init__(
        self, name: str, condition: str, *, ignore_nulls: bool = False, **options: Unpack[Tuning]
    ) -> None:
        body = {"sql": condition, "ignore_nulls": ignore_nulls}
        super().__init__("condition", body, {**options, "name": name})


class QueryCheck(DaemonCheck):
    """A SELECT over `{table}` and `{published}` returns no row."""

    def __init__(self, name: str, sql: str, **options: Unpack[Tuning]) -> None:
        super().__init__("query", {"sql": sql}, {**options, "name": name})


class MetricCheck(DaemonCheck):
    """The number that a SELECT returns is within these bounds."""

    def __init__(
        self,
        name: str,
        sql: str,
        min: float | None = None,
        max: float | None = None,
        **options: Unpack[Tuning],
    ) -> None:
        body = {"sql": sql, "bounds": {"min": min, "max": max}}
        super().__init__("metric", body, {**options, "name": name})


class AcceptedValuesCheck(DaemonCheck):
    """Every value is one of these."""

    def __init__(
        self,
        column: str,
        values: Iterable[object],
        *,
        ignore_nulls: bool = False,
        count_distinct: bool = False,
        **options: Unpack[Named],
    ) -> None:
        if isinstance(values, str):
            raise TypeError("AcceptedValuesCheck takes a list of values")
        body = {
            "column": column,
            "values": [_value(value) for value in values],
            "ignore_nulls": ignore_nulls,
            "count_distinct": count_distinct,
        }
        super().__init__("accepted_values", body, options)


class RangeCheck(DaemonCheck):
    """Every value is within these bounds."""

    def __init__(
        self,
        column: str,
        min: object = None,
        max: object = None,
        *,
        exclusive_min: bool = False,
        exclusive_max: bool = False,
        ignore_nulls: bool = False,
        **options: Unpack[Named],
    ) -> None:
        body = {
            "column": column,
            "min": _value(min) or None,
            "max": _value(max) or None,
            "exclusive_min": exclusive_min,
            "exclusive_max": exclusive_max,
            "ignore_nulls": ignore_nulls,
        }
        super().__init__("range", body, options)


class PatternCheck(DaemonCheck):
    """A regular expression matches somewhere in every value."""

    def __init__(
        self, column: str, regex: str, *, ignore_nulls: bool = False, **options: Unpack[Named]
    ) -> None:
        body = {"column": column, "regex": regex, "ignore_nulls": ignore_nulls}
        super().__init__("pattern", body, options)


class LengthCheck(DaemonCheck):
    """Every value's number of characters is within these bounds."""

    def __init__(
        self,
        column: str,
        min: int | None = None,
        max: int | None = None,
        *,
        ignore_nulls: bool = False,
        **options: Unpack[Named],
    ) -> None:
        body = {"column": column, "min": min, "max": max, "ignore_nulls": ignore_nulls}
        super().__init__("length", body, options)


class SchemaCheck(DaemonCheck):
    """These columns exist. A mapping also gives their types, such as "integer"."""

    def __init__(
        self,
        columns: Columns | Mapping[str, str | None] = (),
        *,
        no_extra_columns: bool = False,
        no_breaking_change: bool = False,
        **options: Unpack[Named],
    ) -> None:
        types = columns if isinstance(columns, Mapping) else dict.fromkeys(_names(columns))
        body = {
            "columns": [
                {"name": name, "type": _values.choice(api.ColumnType, "COLUMN_TYPE_", kind)}
                for name, kind in types.items()
            ],
            "no_extra_columns": no_extra_columns,
            "no_breaking_change": no_breaking_change,
        }
        super().__init__("schema", body, options)


class FreshnessCheck(DaemonCheck):
    """The newest value is at most this old."""

    def __init__(self, column: str, max_age: _values.Duration, **options: Unpack[Named]) -> None:
        body = {"column": column, "max_age": _values.duration(max_age)}
        super().__init__("freshness", body, options)


class ReferencesCheck(DaemonCheck):
    """Every key is in another published table."""

    def __init__(
        self,
        columns: Columns,
        table: str,
        table_columns: Columns = (),
        *,
        ignore_nulls: bool = False,
        **options: Unpack[Named],
    ) -> None:
        body = {
            "columns": _names(columns),
            "table": table,
            "table_columns": _names(table_columns),
            "ignore_nulls": ignore_nulls,
        }
        super().__init__("references", body, options)


class DriftCheck(DaemonCheck):
    """The row count, or a column's null rate, stays near its median over earlier publishes."""

    def __init__(
        self,
        tolerance_percent: float,
        *,
        null_rate_column: str | None = None,
        window: int | None = None,
        min_history: int | None = None,
        **options: Unpack[Named],
    ) -> None:
        body = {
            "tolerance_percent": tolerance_percent,
            "null_rate_column": null_rate_column,
            "window": window,
            "min_history": min_history,
        }
        super().__init__("drift", body, options)
