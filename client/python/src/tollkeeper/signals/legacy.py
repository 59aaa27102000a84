"""Imports the tables that the library `tollkeeper` 0.1 keeps in a database."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tollkeeper.errors import ContractViolationError
from tollkeeper.signals.base import Signal
from tollkeeper.signals.store import Signals

_SIGNALS = """SELECT table_name, execution_ctx, status, execution_ts, check_summary, metadata
FROM tollkeeper_signals ORDER BY execution_ts"""
_DEPENDENCIES = """SELECT upstream_table, downstream_table, cascade_policy, upstream_ctx,
downstream_ctx FROM tollkeeper_signal_deps"""


@dataclass
class ImportSummary:
    signals: int = 0
    dependencies: int = 0
    # A sentence for each row that was left out.
    skipped: list[str] = field(default_factory=list)


def import_legacy_signals(connection: Any, signals: Signals) -> ImportSummary:
    """Copies `tollkeeper_signals` and `tollkeeper_signal_deps` from a DB-API connection, which it
    only reads. It leaves alone what the daemon already knows of, so it is safe to repeat."""
    old_signals, old_dependencies = _rows(connection, _SIGNALS), _rows(connection, _DEPENDENCIES)
    summary = ImportSummary()

    @contextlib.contextmanager
    def skipping(row: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, ContractViolationError) as error:
            summary.skipped.append(f"{row}: {error}")

    for table, context, status, time, checks, metadata in old_signals:
        with skipping(f"{table} {context}"):
            if status != "passed":
                raise ValueError(f"its status is {status}")
            if signals.status(table, _object(context)).reason != "never_started":
                raise ValueError("the daemon has newer word of it")
            extra = {**_object(metadata), "imported_execution_ts": str(time)}
            signals.write(Signal(table, _object(context), check_summary=checks, metadata=extra))
            summary.signals += 1

    for upstream, downstream, policy, upstream_context, downstream_context in old_dependencies:
        with skipping(f"{upstream} -> {downstream}"):
            signals.register_dep(
                upstream, downstream, policy, _object(upstream_context), _object(downstream_context)
            )
            summary.dependencies += 1
    return summary


def _rows(connection: Any, query: str) -> list[tuple[Any, ...]]:
    with contextlib.closing(connection.cursor()) as cursor:
        cursor.execute(query)
        return [tuple(row.values() if isinstance(row, dict) else row) for row in cursor.fetchall()]


def _object(text: str | None) -> dict[str, Any]:
    if not isinstance(value := json.loads(text or "{}"), dict):
        raise ValueError(f"{text} is not a JSON object")
    return value
