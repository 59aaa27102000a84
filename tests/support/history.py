"""What the tests of history, pins and the archive share."""

import hashlib

from support.api import NOT_NULL

PARTS = {"_SUCCESS": b"", "part-0.csv": b"id,amount\n1,10\n", "part-1.csv": b"id,amount\n2,20\n"}


def rows(number):
    return f"id,amount\n{number},{number}0\n".encode()


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def publish_folder(api, parts=PARTS, table="sales"):
    session = api.OpenSession(table=table)
    steps = [step for name, data in parts.items() for step in ({"part": name}, {"chunk": data})]
    api.stream([{"start": {"session_id": session.id}}, *steps, {"completion": {}}])
    return api.Publish(session_id=api.audit(session, NOT_NULL).id)


def pin(api, table="sales", context=None, **fields):
    return api.CreatePin(read={"table": table, "context": context}, project="model", **fields)


def read(api, **what):
    """The bytes of each file by its name, once they have matched the header."""
    first, *chunks = api.ReadData(**what)
    rest = b"".join(message.chunk for message in chunks)
    files = {}
    for file in first.header.files.files:
        files[file.name], rest = rest[: file.size_bytes], rest[file.size_bytes :]
        assert sha256(files[file.name]) == file.sha256
    assert not rest
    return files


def state_of(api, pin):
    reply = api.CheckPin(pin=pin)
    return reply.State.Name(reply.state).removeprefix("STATE_")
