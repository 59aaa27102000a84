"""What should be true, given the event log and what the clients wrote."""

import bisect
import collections
from dataclasses import dataclass

from faults.loads import TARGETS, content_of, target_of
from support.api import Event, Session


@dataclass
class Version:
    revision: int
    session: Session | None
    # None if it cannot be known, which the checker reports.
    content: tuple | None


class Model:
    """`log` is a WatchResponse for each revision, and `sessions` every session as it ended."""

    def __init__(self, log, sessions, loads):
        self.log, self.loads = log, loads
        self.sessions = {session.id: session for session in sessions}
        self.events = [event for response in log for event in response.events]
        # Each target's versions, oldest first. It starts empty.
        self.versions = {target: [Version(0, None, ())] for target in TARGETS}
        self._signal_events = collections.defaultdict(list)
        self._session_events = collections.defaultdict(list)
        for event in self.events:
            self._apply(event)

    def _apply(self, event):
        self._session_events[event.session_id, event.kind].append(event)
        if event.kind in (Event.KIND_RAISED, Event.KIND_WITHDRAWN):
            self._signal_events[target_of(event)].append(event)
        elif event.kind == Event.KIND_PUBLISHED:
            session, earlier = self.sessions[event.session_id], self.versions[target_of(event)]
            earlier.append(Version(event.revision, session, self._content(session, earlier)))

    def _content(self, session, earlier):
        if load := self.load_of(session):
            return content_of([*((earlier[-1].content or ()) if load.appends else ()), *load.rows])
        for version in earlier[1:]:
            if session.reverted_to in (version.session.id, version.session.published_ref):
                return version.content
        return None

    def load_of(self, session):
        """None for a revert."""
        return self.loads.get(session.run_key)

    def events_of(self, session_id, kind):
        return self._session_events[session_id, kind]

    def published(self):
        return [version for versions in self.versions.values() for version in versions[1:]]

    def version_at(self, target, revision):
        """The place, among the target's versions, of the one that was current at a revision."""
        return bisect.bisect(self.versions[target], revision, key=lambda v: v.revision) - 1

    def signal_at(self, target, revision):
        """The event that raised the signal which stood at a revision, if one did."""
        events = self._signal_events[target]
        count = bisect.bisect(events, revision, key=lambda event: event.revision)
        return events[count - 1] if count and events[count - 1].kind == Event.KIND_RAISED else None
