"""Whether tables are ready, and the events that change that."""

from tollkeeper.signals.base import Cursor, DqResult, Event, Signal
from tollkeeper.signals.feed import Feed
from tollkeeper.signals.legacy import ImportSummary, import_legacy_signals
from tollkeeper.signals.store import Signals

__all__ = [
    "Cursor",
    "DqResult",
    "Event",
    "Feed",
    "ImportSummary",
    "Signal",
    "Signals",
    "import_legacy_signals",
]
