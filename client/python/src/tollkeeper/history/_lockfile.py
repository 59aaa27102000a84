"""tollkeeper.lock. The command line's lockfile.cc writes the same bytes."""

import contextlib
import json
import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from google.protobuf import json_format

from tollkeeper import api
from tollkeeper.errors import InvalidArgumentError

FORMAT = 1
# Equal for two reads of one table and context, and in the order of a lockfile.
ReadKey = tuple[bytes, tuple[tuple[str, str], ...]]


def key_of(read: api.Read) -> ReadKey:
    # As bytes, only ASCII letters have a case.
    return read.table.encode().lower(), tuple(sorted(read.context.items()))


def name_of(read: api.Read) -> str:
    entries = ", ".join(f"{key}={value}" for key, value in sorted(read.context.items()))
    return f"{read.table} [{entries}]" if entries else read.table


@dataclass
class Lockfile:
    # Names the holder of the pins.
    project: str = field(default_factory=lambda: secrets.token_hex(16))
    pins: dict[ReadKey, api.Pin] = field(default_factory=dict)

    @classmethod
    def read(cls, file: Path) -> Self | None:
        """None if there is no such file. A fault, or a newer format, is an error."""
        if not os.path.lexists(file):
            return None
        message = _parse(file)
        lockfile = cls(message.project)
        for pin in message.pins:
            if not (pin.id and pin.kind and pin.read.table):
                raise _fault(file, "a pin lacks its id, its kind or its table")
            if key_of(pin.read) in lockfile.pins:
                raise _fault(file, f"{name_of(pin.read)} is pinned twice")
            lockfile.pins[key_of(pin.read)] = pin
        return lockfile

    def sorted_pins(self) -> list[api.Pin]:
        return [self.pins[key] for key in sorted(self.pins)]

    def write(self, file: Path) -> None:
        """Replaces the file in one step."""
        message = api.Lockfile(format_version=FORMAT, project=self.project, pins=self.sorted_pins())
        fields = json_format.MessageToDict(message, preserving_proto_field_name=True)
        text = json.dumps(fields, indent=2, sort_keys=True, ensure_ascii=False) + "\n"
        scratch = file.with_name(f"{file.name}.{secrets.token_hex(16)}")
        try:
            with scratch.open("xb") as out:
                out.write(text.encode())
                out.flush()
                os.fsync(out.fileno())
            scratch.replace(file)
        except OSError as error:
            raise InvalidArgumentError(f"cannot write {file}: {error.strerror}") from None
        finally:
            with contextlib.suppress(OSError):
                scratch.unlink()


def _parse(file: Path) -> api.Lockfile:
    try:
        text = file.read_text("utf-8-sig")
        if not isinstance(json.loads(text), dict):
            raise ValueError("it is not a JSON object")
        # A newer format may have new fields, and deserves a better message than they would give.
        message: api.Lockfile = json_format.Parse(text, api.Lockfile(), ignore_unknown_fields=True)
        if message.format_version <= FORMAT:
            message = json_format.Parse(text, api.Lockfile())
    except OSError as error:
        raise InvalidArgumentError(f"cannot read the pins in {file}: {error.strerror}") from None
    except (ValueError, RecursionError, json_format.Error) as error:
        raise _fault(file, str(error)) from None
    if message.format_version > FORMAT:
        raise InvalidArgumentError(
            f"{file} has format {message.format_version}, and this client reads format {FORMAT}",
            "upgrade the client",
        )
    if message.format_version != FORMAT or not message.project:
        raise _fault(file, "it lacks its format_version or its project")
    return message


def _fault(file: Path, why: str) -> InvalidArgumentError:
    hint = "restore it from version control, or remove it and run `tollkeeper pin`"
    return InvalidArgumentError(f"{file} is not a lockfile: {why}", hint)
