"""All that the clients saw and the harness did. Times are seconds on one monotonic clock."""

import dataclasses
import enum
import json
from dataclasses import dataclass, field

from faults.loads import Target
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message


@dataclass
class Call:
    """One try of an RPC. A Write is recorded by its `start` message."""

    start: float
    end: float
    client: str
    daemon: str
    method: str
    request: Message
    reply: Message | None
    # The error's reason or status code, and its message.
    error: str = ""
    details: str = ""
    # Whether the error leaves it open what happened.
    unsure: bool = False

    @property
    def request_id(self):
        return getattr(self.request, "request_id", "")


@dataclass
class Read:
    start: float
    end: float
    target: Target
    contents: list


@dataclass
class Delivery:
    """One revision, as a watcher got it."""

    end: float
    client: str
    response: Message


@dataclass
class Fault:
    end: float
    kind: str
    where: str


@dataclass(frozen=True)
class Violation:
    # G1 to G7, "leftover", "archive", "stuck" or "crash".
    rule: str
    details: str

    def __str__(self):
        return f"{self.rule}: {self.details}"


@dataclass
class History:
    """Any thread may add to it."""

    loads: dict = field(default_factory=dict)
    calls: list = field(default_factory=list)
    reads: list = field(default_factory=list)
    deliveries: list = field(default_factory=list)
    faults: list = field(default_factory=list)
    # What was plainly wrong when it happened.
    violations: list = field(default_factory=list)

    def answered(self, *methods):
        return [call for call in self.calls if call.method in methods and call.reply is not None]

    def save(self, path):
        """Writes it as JSON Lines: the loads, and then the rest by time."""
        timed = [*self.calls, *self.reads, *self.deliveries, *self.faults]
        with path.open("w") as file:
            for entry in [*self.loads.values(), *sorted(timed, key=lambda entry: entry.end)]:
                print(json.dumps({type(entry).__name__: entry}, default=plain), file=file)


def plain(value):
    if isinstance(value, Message):
        return MessageToDict(value, preserving_proto_field_name=True)
    if isinstance(value, enum.Enum):
        return value.name
    return {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
