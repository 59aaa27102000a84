"""What a check is, and what an audit finds."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

from tollkeeper import _values, api


@dataclass(frozen=True)
class Sample:
    """An offending row, as text. `line` is 0 where the data has no lines."""

    values: dict[str, str | None]
    line: int = 0
    file: str = ""


@dataclass
class CheckResult:
    """The answer to one check. `passed` means that it does not stand in the way of a publish."""

    check_name: str
    passed: bool
    details: str = ""
    _: KW_ONLY
    # "passed", "warned", "skipped", "failed" or "error". By default it follows `passed`.
    outcome: str = ""
    violations: int = 0
    observed: float | None = None
    samples: list[Sample] = field(default_factory=list)
    scope: str = ""
    # The table's stored contract requires the check.
    required: bool = False
    # A client computed the result.
    reported: bool = False

    def __str__(self) -> str:
        return f"{self.check_name}: {self.details}" if self.details else self.check_name

    @classmethod
    def from_proto(cls, result: api.CheckResult) -> Self:
        outcome = _values.word(api.CheckResult.Outcome, "OUTCOME_", result.outcome)
        return cls(
            result.name,
            outcome in ("passed", "warned", "skipped"),
            result.details,
            outcome=outcome,
            violations=result.violations,
            observed=result.observed if result.HasField("observed") else None,
            samples=[
                Sample(
                    {c.column: c.value if c.HasField("value") else None for c in sample.cells},
                    sample.line,
                    sample.file,
                )
                for sample in result.samples
            ],
            scope=_values.word(api.Scope, "SCOPE_", result.scope),
            required=result.required,
            reported=result.reported,
        )


@dataclass
class CheckReport:
    """The results of a session's audits."""

    results: list[CheckResult] = field(default_factory=list)
    _: KW_ONLY
    # None if the daemon did not count the rows.
    row_count: int | None = None
    # Whatever the daemon's reader skipped or assumed.
    notes: list[str] = field(default_factory=list)
    # The audit ran no checks, on purpose.
    unchecked: bool = False

    @property
    def passed(self) -> bool:
        """False before an audit."""
        return not self.failed if self.results else self.unchecked

    @property
    def failed(self) -> list[CheckResult]:
        return [result for result in self.results if not result.passed]

    @classmethod
    def from_proto(cls, report: api.Report) -> Self:
        return cls(
            [CheckResult.from_proto(result) for result in report.results],
            row_count=report.row_count if report.counted else None,
            notes=list(report.notes),
            unchecked=report.unchecked,
        )


class BaseCheck(ABC):
    """Subclass it for a check that runs in this process, with any engine."""

    @property
    def name(self) -> str:
        return type(self).__name__

    @abstractmethod
    def run(self, version_ref: str, *, conn: Any | None = None) -> CheckResult:
        """Reads the sealed data at `version_ref`. An exception counts as an error, which stops
        the publish. `conn` is whatever the caller gave to `audit`."""

    def to_proto(self) -> api.Check | None:
        """The check for the daemon to run in place of `run`, if there is one."""
        return None
