"""Keeps a session alive for as long as its Python object is."""

import atexit
import contextlib
import logging
import os
import queue
import threading
import weakref

from tollkeeper import _values, api
from tollkeeper._transport.connection import Connection
from tollkeeper.errors import NotFoundError, TollkeeperError, WrongStateError

log = logging.getLogger("tollkeeper")


def roll_back(
    connection: Connection, session_id: str, details: str, write_failed: bool = False
) -> api.Session:
    request = api.RollbackRequest(
        session_id=session_id, details=_values.sentence(details), write_failed=write_failed
    )
    # The lease ends the session anyway, so this is not tried for long.
    session: api.Session = connection.call(request, timeout=30, retry_for=3)
    return session


class Lease:
    """Renews in the background until released. If `owner` is dropped first, or the interpreter
    exits, it rolls the session back. A forked process leaves its parent's leases alone."""

    def __init__(self, owner: object, connection: Connection, session: api.Session) -> None:
        self._connection = connection
        self._session_id = session.id
        self._pid = os.getpid()
        # Three renewals to a lease leave room for one or two to be lost.
        self._interval = min(
            max((session.lease.seconds + session.lease.nanos / 1e9) / 3, 0.05), 300
        )
        # Gets whether the session was abandoned. Unlike an Event, a finalizer can use it safely.
        self._ended: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._released = False
        self._abandon = weakref.finalize(owner, self._ended.put, True)
        self._thread = threading.Thread(target=self._run, name="tollkeeper-lease", daemon=True)
        self._thread.start()
        atexit.register(self._at_exit)

    @property
    def held(self) -> bool:
        return not self._released and self._pid == os.getpid()

    def release(self) -> None:
        self._released = True
        self._abandon.detach()
        self._ended.put(False)

    def _at_exit(self) -> None:
        if self.held:
            self._ended.put(True)
            self._thread.join(10)

    def _run(self) -> None:
        try:
            while True:
                with contextlib.suppress(queue.Empty):
                    if self._ended.get(timeout=self._interval):
                        details = "its client ended without publishing"
                        roll_back(self._connection, self._session_id, details)
                    return
                self._renew()
        except (WrongStateError, NotFoundError):
            pass  # The session has ended, as its next step will find.
        except TollkeeperError as error:
            log.warning("session %s is left to its lease: %s", self._session_id, error)
        finally:
            atexit.unregister(self._at_exit)

    def _renew(self) -> None:
        request = api.RenewSessionRequest(session_id=self._session_id)
        try:
            self._connection.call(request, timeout=30, retry_for=self._interval)
        except (WrongStateError, NotFoundError):
            raise
        except TollkeeperError as error:
            log.warning("cannot renew session %s: %s", self._session_id, error)
