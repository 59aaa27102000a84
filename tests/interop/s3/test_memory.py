"""A large object moves up and down in little memory."""

import hashlib
import re
import shutil
from pathlib import Path

from support.api import Api

CHUNKS = 2048
LIMIT_MB = 200


def chunks():
    """2 GiB of CSV, in which a part out of place would show."""
    yield b"id,text\n"
    for number in range(CHUNKS):
        yield (b"%06d," % number + b"x" * 1016 + b"\n") * 1024


def digest(pieces):
    sha256 = hashlib.sha256()
    for piece in pieces:
        sha256.update(piece)
    return sha256.hexdigest()


def peak_mb(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) * 1024 / 1e6


def test_two_gigabytes(s3, start_daemon):
    bucket = s3.new_bucket()
    settings = f"""
        [archive]
        url = "{bucket}/archive"
        {s3.settings()}
        [backends.files]
        staging = "{bucket}/staging"
        publish = "{bucket}/published"
        {s3.settings()}
    """
    daemon = start_daemon(settings, env=s3.credentials())
    api = Api(daemon)
    api.options["timeout"] = 1800
    expected = digest(chunks())
    session = api.OpenSession(table="big")

    def steps():
        yield {"start": {"session_id": session.id}}
        yield from ({"chunk": chunk} for chunk in chunks())
        yield {"completion": {"sha256": expected}}

    api.stream(steps())
    peaks = {"upload": peak_mb(daemon)}

    # It starts with an empty cache.
    daemon.restart()
    assert digest(reply.chunk for reply in api.ReadSealed(session_id=session.id)) == expected
    peaks["download"] = peak_mb(daemon)

    list(api.Audit(session_id=session.id, unchecked=True))
    daemon.restart()
    api.Publish(session_id=session.id)
    peaks["publish"] = peak_mb(daemon)
    daemon.restart()
    pin = api.CreatePin(read={"table": "big"})
    assert pin.version == session.id
    assert digest(reply.chunk for reply in api.ReadData(pin=pin)) == expected
    peaks["read from the archive"] = peak_mb(daemon)
    daemon.kill()
    shutil.rmtree(daemon.home / "archive-cache")
    shutil.rmtree(daemon.home / "cache")

    def published():
        target, step = f"{bucket.removeprefix('s3:/')}/published/big.csv", 64 << 20
        for at in range(0, int(s3.request("HEAD", target)[1]["Content-Length"]), step):
            yield s3.request("GET", target, headers={"range": f"bytes={at}-{at + step - 1}"})[2]

    assert digest(published()) == expected
    print("\npeak resident MB:", {step: round(mb) for step, mb in peaks.items()})
    assert max(peaks.values()) < LIMIT_MB
