"""An exception for each reason in errors.proto, grouped by what a caller can do about it."""

from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from tollkeeper.checks.base import CheckResult
    from tollkeeper.signals.base import Signal

_BY_REASON: dict[str, type["TollkeeperError"]] = {}


class TollkeeperError(Exception):
    """`reason` is the daemon's stable name for the cause, or empty if it gave none."""

    reason: ClassVar[str] = ""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(f"{message} ({hint})" if hint else message)
        self.message = message
        self.hint = hint

    def __init_subclass__(cls, reason: str = "") -> None:
        if reason:
            cls.reason = reason
            _BY_REASON[reason] = cls

    def __reduce__(self) -> tuple[Any, ...]:
        # Process pools send exceptions back pickled, and the constructors differ.
        return type(self).__new__, (type(self),), {**self.__dict__, "args": self.args}


def for_reason(reason: str) -> type[TollkeeperError] | None:
    return _BY_REASON.get(reason)


class InvalidArgumentError(TollkeeperError, ValueError, reason="INVALID_ARGUMENT"):
    """The request cannot succeed as it is."""


class InvalidNameError(InvalidArgumentError, reason="INVALID_NAME"):
    """A table name or a context is not allowed."""


class LimitExceededError(InvalidArgumentError, reason="LIMIT_EXCEEDED"):
    """The request is past one of the daemon's limits."""


class NoChecksError(InvalidArgumentError, reason="NO_CHECKS"):
    """The audit has no checks, and is not `unchecked`."""


class RequestIdReusedError(InvalidArgumentError, reason="REQUEST_ID_REUSED"):
    """The request id was used before, with another request."""


class DependencyCycleError(InvalidArgumentError, reason="DEPENDENCY_CYCLE"):
    """The dependency would close a cycle."""


class InvalidSqlError(InvalidArgumentError, reason="INVALID_SQL"):
    """Lineage cannot be read from the SQL."""


class InvalidContractError(InvalidArgumentError, reason="INVALID_CONTRACT"):
    """A contract cannot be parsed, or has rules that cannot run."""


class InvalidDataError(InvalidArgumentError, reason="INVALID_DATA"):
    """What was written is not a regular file, or not what was declared."""


class UnsupportedError(InvalidArgumentError, reason="UNSUPPORTED"):
    """The backend or engine cannot do what was asked."""


class NotFoundError(TollkeeperError, reason="NOT_FOUND"):
    """There is no such session, backend, engine, contract, dependency, version or pin."""


class PreconditionError(TollkeeperError):
    """Something else must happen first."""


class WrongStateError(PreconditionError, RuntimeError, reason="WRONG_STATE"):
    """The state of the session, the table or the lockfile does not allow this step."""


class NothingWrittenError(PreconditionError, reason="NOTHING_WRITTEN"):
    """There is nothing at the ref."""


class ContractViolationError(PreconditionError, reason="CONTRACT_VIOLATION"):
    """The table's stored contract forbids the request."""


class AuditOutdatedError(PreconditionError, reason="AUDIT_OUTDATED"):
    """The audit no longer vouches for the data. Audit again."""


class WrongBackendError(PreconditionError, reason="WRONG_BACKEND"):
    """The table belongs to another backend."""


class StorageNotSharedError(PreconditionError, reason="STORAGE_NOT_SHARED"):
    """This replica cannot see what another one staged."""


class ArchiveReadOnlyError(PreconditionError, reason="ARCHIVE_READ_ONLY"):
    """The archive may not be written to."""


class ArchiveDamagedError(PreconditionError, reason="ARCHIVE_DAMAGED"):
    """A copy in the archive is partial or corrupt, or a pin is broken."""


class ConflictError(TollkeeperError, reason="CONFLICT"):
    """The target changed since the session opened. Nothing was published."""


class InputChangedError(ConflictError, reason="INPUT_CHANGED"):
    """A declared input changed since the session opened. Nothing was published."""


class CursorError(TollkeeperError):
    """The feed cannot resume from this cursor."""


class CursorExpiredError(CursorError, reason="CURSOR_EXPIRED"):
    """The cursor is older than retention."""


class CursorForeignError(CursorError, reason="CURSOR_FOREIGN"):
    """The cursor is from another store, or from before a restore."""


class UnavailableError(TollkeeperError):
    """Trouble that may pass outlasted the retries. This class itself means a lost daemon."""


class BusyError(UnavailableError, reason="BUSY"):
    """An audit or publish that the call must follow is still running."""


class StoreUnavailableError(UnavailableError, reason="STORE_UNAVAILABLE"):
    """The daemon cannot reach its store."""


class BackendUnavailableError(UnavailableError, reason="BACKEND_UNAVAILABLE"):
    """The backend failed. Nothing was published."""


class EngineUnavailableError(UnavailableError, reason="ENGINE_UNAVAILABLE"):
    """The audit's engine cannot be reached. The session stays sealed."""


class ArchiveUnavailableError(UnavailableError, reason="ARCHIVE_UNAVAILABLE"):
    """The daemon cannot reach its archive."""


class OutcomeUnknownError(UnavailableError, reason="OUTCOME_UNKNOWN"):
    """The publish may have landed. Publishing again is safe, and gives the answer."""


class ShuttingDownError(UnavailableError, reason="SHUTTING_DOWN"):
    """The daemon is stopping."""


class OverloadedError(UnavailableError, reason="OVERLOADED"):
    """The daemon is at one of its limits."""


class NoSpaceError(TollkeeperError, reason="NO_SPACE"):
    """A disk or a memory budget is full."""


class TimedOutError(TollkeeperError, TimeoutError, reason="TIMED_OUT"):
    """An audit, a wait or a place in a queue ran out of time."""


class CancelledError(TollkeeperError, reason="CANCELLED"):
    """The call was given up."""


class UnauthenticatedError(TollkeeperError, reason="UNAUTHENTICATED"):
    """The call has no valid credential."""


class PermissionDeniedError(TollkeeperError, reason="PERMISSION_DENIED"):
    """The caller's roles do not allow the call."""


class InternalError(TollkeeperError, reason="INTERNAL"):
    """A fault in the daemon."""


class AuditFailedError(TollkeeperError):
    """The gate said no, and the session is rolled back."""

    def __init__(self, table: str, version_ref: str, failed: list["CheckResult"]) -> None:
        super().__init__(f"{table} failed its audit: " + "; ".join(map(str, failed)))
        self.table = table
        self.version_ref = version_ref
        self.failed = failed


class NotReadyError(TollkeeperError):
    """A wait gave up. Each of `signals` that is not ready says why."""

    def __init__(self, message: str, signals: list["Signal"]) -> None:
        why = [f"{each.label}: {each.explanation}" for each in signals if not each.ready]
        super().__init__(f"{message}: " + "; ".join(why))
        self.signals = signals


class WaitTimeoutError(NotReadyError, TimedOutError):
    """The wait ran out of time."""


class UpstreamFailedError(NotReadyError):
    """The wait failed fast."""
