"""The client's share of an audit: running custom checks, and reading the daemon's answer."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tollkeeper import _values, api
from tollkeeper.checks.base import BaseCheck, CheckReport, CheckResult
from tollkeeper.errors import InternalError

log = logging.getLogger("tollkeeper")


def run_here(check: BaseCheck, ref: str, conn: Any) -> api.CheckResult:
    """Anything but a clear verdict is an error, and so never a pass."""
    try:
        return _reported(check.run(ref, conn=conn), check)
    except Exception as error:
        log.exception("the check %s could not run", check.name)
        return api.CheckResult(
            name=_values.sentence(check.name),
            outcome=api.CheckResult.OUTCOME_ERROR,
            details=_values.describe(error),
        )


def _reported(result: object, check: BaseCheck) -> api.CheckResult:
    if not isinstance(result, CheckResult):
        raise TypeError(f"run() returned {result!r} in place of a CheckResult")
    # NumPy's bool is welcome. A count, a text or a column is not.
    if type(result.passed).__name__ not in ("bool", "bool_"):
        raise TypeError(f"`passed` is {result.passed!r}, which is not a bool")
    outcomes = ("passed", "warned", "skipped") if result.passed else ("failed", "error")
    if result.outcome not in ("", *outcomes):
        raise ValueError(f"the outcome {result.outcome!r} contradicts passed={result.passed}")
    return api.CheckResult(
        name=_values.sentence(result.check_name or check.name),
        outcome=f"OUTCOME_{(result.outcome or outcomes[0]).upper()}",
        details=_values.sentence(result.details or ""),
        violations=result.violations,
        observed=result.observed,
    )


def name_apart(result: api.CheckResult, check: BaseCheck, owners: dict[str, BaseCheck]) -> None:
    """A reported result replaces an earlier one of its name, which must not hide a failure of
    another check. `owners` holds the names that the session has used."""
    name, count = result.name, 1
    while owners.setdefault(result.name, check) is not check:
        count += 1
        result.name = f"{name} ({count})"


def read_options(options: Mapping[str, Any] | None) -> api.ReadOptions | None:
    if not options:
        return None
    types = {
        name: _values.choice(api.ColumnType, "COLUMN_TYPE_", kind)
        for name, kind in options.get("column_types", {}).items()
    }
    return api.ReadOptions(**{**options, "column_types": types})


def last_session(updates: Iterator[api.AuditResponse]) -> api.Session:
    sessions = [update.session for update in updates if update.HasField("session")]
    if not sessions:
        raise InternalError("the daemon's reply has no session")
    return sessions[-1]


def in_given_order(report: api.Report, ran_here: Sequence[bool]) -> CheckReport:
    """The daemon lists an audit's own checks before the reported ones. This mixes them again."""
    ordered = CheckReport.from_proto(report)
    results = ordered.results
    if any(ran_here):
        end = max(index for index, result in enumerate(results) if result.reported) + 1
        start, middle = end - len(ran_here), end - sum(ran_here)
        queues = iter(results[start:middle]), iter(results[middle:end])
        results[start:end] = [next(queues[here]) for here in ran_here]
    return ordered
