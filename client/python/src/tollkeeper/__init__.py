"""The Python client of Tollkeeper: write, audit, publish, and wait for what others publish."""

import pkgutil

from tollkeeper.backends import Backend, current_version, serve_backend
from tollkeeper.checks import (
    AcceptedValuesCheck,
    BaseCheck,
    CheckReport,
    CheckResult,
    DriftCheck,
    ExpressionCheck,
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
    col,
    lit,
)
from tollkeeper.core import Tollkeeper, load
from tollkeeper.errors import (
    AuditFailedError,
    ConflictError,
    TollkeeperError,
    UpstreamFailedError,
    WaitTimeoutError,
)
from tollkeeper.history import Data, Pin, PinStatus, Version
from tollkeeper.options import Options
from tollkeeper.parser import ParseResult, extract_lineage
from tollkeeper.session import TollkeeperSession
from tollkeeper.signals import Cursor, DqResult, Event, Signal, import_legacy_signals

# Stubs that a program generates from proto/ are `tollkeeper.v1`, and must stay importable.
__path__ = pkgutil.extend_path(__path__, __name__)

__all__ = [
    "AcceptedValuesCheck",
    "AuditFailedError",
    "Backend",
    "BaseCheck",
    "CheckReport",
    "CheckResult",
    "ConflictError",
    "Cursor",
    "Data",
    "DqResult",
    "DriftCheck",
    "Event",
    "ExpressionCheck",
    "FreshnessCheck",
    "LengthCheck",
    "MetricCheck",
    "NullCheck",
    "Options",
    "ParseResult",
    "PatternCheck",
    "Pin",
    "PinStatus",
    "PrimaryKeyCheck",
    "QueryCheck",
    "RangeCheck",
    "ReferencesCheck",
    "RowCountCheck",
    "SchemaCheck",
    "Signal",
    "SqlCheck",
    "Tollkeeper",
    "TollkeeperError",
    "TollkeeperSession",
    "UniqueCheck",
    "UpstreamFailedError",
    "Version",
    "WaitTimeoutError",
    "col",
    "current_version",
    "extract_lineage",
    "import_legacy_signals",
    "lit",
    "load",
    "serve_backend",
]
