"""A client that changes things: it publishes, dies half way, withdraws, reverts and pins."""

import contextlib

from faults.caller import Caller, Refused
from faults.cluster import SHORT_LEASE
from faults.history import Violation
from faults.loads import random_load
from faults.storage import Unreachable, parts_of
from support.api import Session

LONG_LEASE = 4


class Writer(Caller):
    def __init__(self, name, cluster, history, targets):
        super().__init__(name, cluster, history)
        self.storage, self.targets = cluster.storage, targets

    def step(self):
        """Does one random thing."""
        weights = {self.job: 12, self.group: 3, self.die: 1}
        weights |= {self.withdraw: 1, self.revert: 2, self.pin: 1}
        action = self.random.choices(list(weights), weights.values())[0]
        with contextlib.suppress(Refused, Unreachable):
            action(self.random.choice(self.targets))

    def job(self, target):
        load = random_load(self.random, self.new_id(), target)
        self.run(load, queue=self.random.random() < 0.2)
        # As a scheduler does that never heard how the job ended.
        if self.random.random() < 0.1:
            self.run(load)

    def group(self, target):
        fellows = [other for other in self.targets if other.backend == target.backend]
        targets = dict.fromkeys([target, self.random.choice(fellows)])
        loads = [random_load(self.random, self.new_id(), target) for target in targets]
        with contextlib.ExitStack() as stack:
            sessions = [stack.enter_context(self.opened(load)) for load in loads]
            for session, load in zip(sessions, loads, strict=True):
                self.audit(self.seal(session, load), load)
            self.call("PublishGroup", session_ids=[session.id for session in sessions])

    def die(self, target):
        """Leaves a session to its lease, or to the job's next run."""
        load = random_load(self.random, self.new_id(), target)
        session = self.open(load, lease={"seconds": SHORT_LEASE})
        for step in [self.seal, self.audit][: self.random.randint(0, 2)]:
            session = step(session, load)
        if self.random.random() < 0.5:
            self.run(load)

    def withdraw(self, target):
        # The event will quote the id, and so show whether one request acted twice.
        request_id = self.new_id()
        self.call("WithdrawSignal", **target.key, details=request_id, request_id=request_id)
        try:
            self.call("WithdrawSignal", **target.key, details="other", request_id=request_id)
        except Refused:
            return
        self.history.violations.append(Violation("G6", f"{request_id} served two requests"))

    def revert(self, target):
        if target.backend == "warehouse":
            return
        versions = self.call("ListVersions", **target.key, page_size=4).versions
        version = self.random.choice(["", *(earlier.version for earlier in versions[1:])])
        self.call("Revert", **target.key, version=version)

    def pin(self, target):
        """Pins the current version and lets it go, so that pins race with collections."""
        if target.backend != "warehouse":
            pin = self.call("CreatePin", read=target.key, project=self.name)
            self.call("DeletePin", table=target.table, pin_id=pin.id)

    def run(self, load, **fields):
        """Takes a load through every step, and returns its published session."""
        with self.opened(load, **fields) as session:
            if session.state == Session.STATE_PUBLISHED:
                return session
            # It asks even if the audit failed: refusing is the daemon's job.
            self.audit(self.seal(session, load), load)
            return self.call("Publish", session_id=session.id)

    @contextlib.contextmanager
    def opened(self, load, **fields):
        session = self.open(load, **fields)
        try:
            while session.state == Session.STATE_QUEUED:
                session = self.call(
                    "AwaitTurn", session_id=session.id, timeout={"nanos": 10**8 * 5}
                )
            if session.state == Session.STATE_ROLLED_BACK:
                raise Refused(session.rollback_details)
            yield session
        except (Refused, Unreachable):
            self.call("Rollback", session_id=session.id)
            raise

    def open(self, load, **fields):
        self.history.loads[load.name] = load
        request_id = self.new_id()
        lease = SHORT_LEASE if self.random.random() < 0.2 else LONG_LEASE
        return self.call(
            "OpenSession",
            **load.target.key,
            **{"lease": {"seconds": lease}} | fields,
            backend=load.target.backend,
            format="FORMAT_JSONL" if load.suffix == ".jsonl" else "FORMAT_CSV",
            mode="WRITE_MODE_APPEND" if load.appends else None,
            run_key=load.name,
            metadata={"request": request_id},
            request_id=request_id,
        )

    def seal(self, session, load):
        storage, steps = self.storage[load.target.backend], []
        if load.uploads:
            for name, data in parts_of(load).items():
                steps += [{"part": name}] if name else []
                steps += [{"chunk": data[:20]}, {"chunk": data[20:]}]
        else:
            storage.write(session, load)
        return self.write(session, steps)

    def audit(self, session, load):
        """Audits, and now and then tries to slip rows in afterwards."""
        audited = self.call("Audit", session_id=session.id, **load.audit)
        if self.random.random() < 0.15:
            with contextlib.suppress(Unreachable):
                self.storage[load.target.backend].write_late(session, load)
        return audited
