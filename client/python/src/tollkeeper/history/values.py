"""The values that questions about versions and pins return."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from tollkeeper import _values, api
from tollkeeper.signals.base import STATUSES


@dataclass(frozen=True)
class Version:
    """One publish."""

    table_name: str
    execution_ctx: dict[str, str]
    version: str
    session_id: str
    revision: int
    time: datetime
    actor: str
    # "passed" or "degraded", as in Signal.
    status: str
    row_count: int
    unchecked: bool
    failed_checks: list[str]
    # The archive keeps a copy.
    archived: bool
    # For a revert, the version that it brought back.
    reverted_to: str
    # Somebody withdrew its signal.
    withdrawn: bool

    @classmethod
    def from_proto(cls, version: api.PublishedVersion) -> Self:
        return cls(
            version.table,
            dict(version.context),
            version.version,
            version.session_id,
            version.revision,
            _values.moment(version.publish_time),
            version.actor,
            STATUSES.get(version.status, ""),
            version.audit.row_count,
            version.audit.unchecked,
            list(version.failed_checks),
            bool(version.archive_id),
            version.reverted_to,
            version.withdrawn,
        )


@dataclass(frozen=True)
class Pin:
    """One version of a table, held still."""

    id: str
    table_name: str
    execution_ctx: dict[str, str]
    # "copy", "tag" or "time_travel".
    kind: str
    # Empty for a copy of data that the daemon did not publish.
    version: str
    archive_id: str
    tag: str
    project: str

    @classmethod
    def from_proto(cls, pin: api.Pin) -> Self:
        return cls(
            pin.id,
            pin.read.table,
            dict(pin.read.context),
            _values.word(api.Pin.Kind, "KIND_", pin.kind),
            pin.version,
            pin.archive_id,
            pin.tag,
            pin.project,
        )


@dataclass(frozen=True)
class PinStatus:
    """How one read stands. It is true if its pin is current."""

    table_name: str
    execution_ctx: dict[str, str]
    # "current", "behind", "broken", "not_pinned", or "not_read" if only the lockfile has it.
    state: str
    details: str
    pin: Pin | None
    current_version: str = ""

    def __bool__(self) -> bool:
        return self.state == "current"
