"""The values that questions about signals return."""

from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

from tollkeeper import _values, api

# The key in a signal's metadata that holds a `check_summary` given by hand.
SUMMARY_KEY = "check_summary"
STATUSES = {api.Signal.STATUS_READY: "passed", api.Signal.STATUS_DEGRADED: "degraded"}


def _now() -> datetime:
    return datetime.now(UTC)


@dataclass
class Signal:
    """What is known of a table in a context. It is true if the table is ready."""

    table_name: str
    execution_ctx: dict[str, Any] = field(default_factory=dict)
    # "passed", "degraded", or empty where no signal stands.
    status: str = "passed"
    execution_ts: datetime = field(default_factory=_now)
    check_summary: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    ready: bool = True
    # Why it is not ready, such as "audit_failed", with a sentence for people.
    reason: str = ""
    explanation: str = ""
    failed_checks: list[str] = field(default_factory=list)
    revision: int = 0
    stale: bool = False
    session_id: str = ""
    version: str = ""
    published_ref: str = ""

    def __bool__(self) -> bool:
        return self.ready

    @property
    def label(self) -> str:
        entries = ", ".join(f"{key}={value}" for key, value in sorted(self.execution_ctx.items()))
        return f"{self.table_name} [{entries}]" if entries else self.table_name

    @classmethod
    def from_proto(cls, signal: api.Signal) -> Self:
        metadata = dict(signal.metadata)
        outcomes = ("passed", "warned", "failed", "skipped")
        counts = [f"{n} {outcome}" for outcome in outcomes if (n := getattr(signal.audit, outcome))]
        return cls(
            signal.table,
            dict(signal.context),
            STATUSES.get(signal.status, ""),
            _values.moment(signal.raise_time),
            metadata.pop(SUMMARY_KEY, ", ".join(counts)),
            metadata,
            ready=signal.ready,
            reason=_values.word(api.Signal.Reason, "REASON_", signal.reason),
            explanation=signal.explanation,
            failed_checks=list(signal.failed_checks),
            revision=signal.revision,
            stale=signal.stale,
            session_id=signal.session_id,
            version=signal.version,
            published_ref=signal.published_ref,
        )


@dataclass
class DqResult:
    """One check's result in a past audit."""

    table_name: str
    check_name: str
    passed: bool
    details: str = ""
    execution_ctx: dict[str, Any] = field(default_factory=dict)
    executed_at: datetime = field(default_factory=_now)


class Cursor(NamedTuple):
    """A place in the event log: the last revision seen, and the history that it belongs to."""

    revision: int
    epoch: str = ""


@dataclass(frozen=True)
class Event:
    """Something that happened. Resuming from `cursor` misses nothing that follows it."""

    # Such as "raised", "withdrawn" or "rolled_back". A "heartbeat" has only its cursor.
    kind: str
    cursor: Cursor
    revision: int = 0
    time: datetime | None = None
    table_name: str = ""
    execution_ctx: dict[str, str] = field(default_factory=dict)
    # For a raised signal, as in Signal.
    status: str = ""
    session_id: str = ""
    details: str = ""
    actor: str = ""

    @classmethod
    def from_proto(cls, event: api.Event, cursor: Cursor) -> Self:
        return cls(
            _values.word(api.Event.Kind, "KIND_", event.kind),
            cursor,
            event.revision,
            _values.moment(event.time),
            event.table,
            dict(event.context),
            STATUSES.get(event.status, ""),
            event.session_id,
            event.details,
            event.actor,
        )
