"""Turns options into endpoints and a token, and refuses what would be unsafe."""

import ipaddress
import re
from pathlib import Path

from tollkeeper._transport.channel import Endpoint
from tollkeeper.errors import InvalidArgumentError
from tollkeeper.options import Options


def is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def endpoints(options: Options) -> list[Endpoint]:
    tls = None
    files = (options.ca_file, options.key_file, options.cert_file)
    if any(files) if options.tls is None else options.tls:
        if bool(options.cert_file) != bool(options.key_file):
            raise InvalidArgumentError("mutual TLS needs both cert_file and key_file")
        tls = (read_pem(files[0]), read_pem(files[1]), read_pem(files[2]))
    if not options.servers:
        raise InvalidArgumentError("no daemon's address is given")

    for address in options.servers:
        parsed = re.fullmatch(r"(?:[\w.-]+|\[[\w.:]+\]):(\d{1,5})", address, re.ASCII)
        if not parsed or not 0 < int(parsed[1]) < 65536:
            raise InvalidArgumentError(
                f"{address!r} is not a daemon's address",
                "write it as HOST:PORT, such as 127.0.0.1:7433",
            )
        if not tls and (options.token or options.token_file) and not is_loopback(address):
            raise InvalidArgumentError(
                f"the token would travel to {address} in the clear",
                "turn TLS on, with tls=True, TOLLKEEPER_TLS=true or `tls = true` under [client]",
            )
    return [Endpoint(address, is_loopback(address), tls) for address in options.servers]


def token(options: Options) -> str:
    """Empty if there is none."""
    text = options.token
    if not text:
        if not options.token_file:
            return ""
        text = _read(options.token_file).decode("latin-1")
    if not re.fullmatch("[!-~]+", text := text.strip()):
        raise InvalidArgumentError("the token must be one word of printable ASCII")
    return text


def read_pem(file: Path | None) -> bytes | None:
    if file is None:
        return None
    # With an empty list of authorities, gRPC would quietly trust the system's.
    if b"-----BEGIN " not in (pem := _read(file)):
        raise InvalidArgumentError(f"cannot read {file}: it is not PEM")
    return pem


def _read(file: Path) -> bytes:
    try:
        return Path(file).read_bytes()
    except OSError as error:
        raise InvalidArgumentError(f"cannot read {file}: {error.strerror}") from None
