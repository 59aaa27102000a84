"""What a custom backend implements."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence


class Backend(ABC):
    """Where a table's versions live. The first three methods are required; each of the others
    adds a guarantee. They are called from several threads, one at a time for any one version.

    `table` is not escaped. `current_version()` has the rest, such as the context.
    """

    @abstractmethod
    def create_version(self, table: str) -> str:
        """Makes a place for the writer, apart from production, and returns its ref."""

    @abstractmethod
    def publish_version(self, table: str, version_ref: str) -> None:
        """Makes the version the table's current data, atomically. Raises ConflictError if
        production has changed since `create_version`."""

    @abstractmethod
    def rollback_version(self, table: str, version_ref: str) -> None:
        """Removes what is staged. It may be repeated, and must never undo a publish."""

    def seal_version(self, table: str, version_ref: str) -> str:
        """Takes the data out of the writer's reach, and returns the ref that the later steps get.
        A repeat must not change the sealed data. May raise NothingWrittenError."""
        return version_ref

    def locate_version(self, table: str, version_ref: str) -> Sequence[str]:
        """The files for the daemon's own checks to read. By default, the ref if it is one."""
        return [os.path.abspath(version_ref)] if os.path.isfile(version_ref) else []

    def was_published(self, table: str, version_ref: str) -> bool:
        """Says whether a publish that was cut short landed. Without it, the daemon assumes not."""
        raise NotImplementedError
