"""Python's values as the API wants them, and back."""

import math
import numbers
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from tollkeeper import api
from tollkeeper.errors import InvalidArgumentError, InvalidNameError

# Seconds, a timedelta, or text such as "1h30m".
Duration = float | timedelta | str
Context = Mapping[str, Any]
# A table with no context, or with one.
Key = str | tuple[str, Context | None]

_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}
_TERM = r"(\d+(?:\.\d*)?|\.\d+)(ns|us|ms|s|m|h|d)"
_DETAILS_BYTES = 2000


def seconds(value: Duration) -> float:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    elif isinstance(value, str) and re.fullmatch(f"0|inf|(?:{_TERM})+", value):
        terms = re.findall(_TERM, value)
        value = sum(float(count) * _UNITS[unit] for count, unit in terms) if terms else float(value)
    if isinstance(value, str) or not value >= 0:
        raise InvalidArgumentError(
            f"{value!r} is not a duration", "give seconds, a timedelta, or text such as 30s or 2h"
        )
    return float(value)


def duration(value: Duration | None) -> dict[str, int] | None:
    if value is None:
        return None
    if math.isinf(length := seconds(value)):
        raise InvalidArgumentError("this duration must be finite")
    whole, nanos = divmod(round(length * 1e9), 10**9)
    return {"seconds": whole, "nanos": nanos}


def timestamp(value: datetime | None) -> dict[str, int] | None:
    if value is None:
        return None
    if value.utcoffset() is None:
        raise InvalidArgumentError(f"the time {value} has no time zone")
    return {"seconds": math.floor(value.timestamp()), "nanos": value.microsecond * 1000}


def moment(message: Any) -> datetime:
    return datetime.fromtimestamp(message.seconds, UTC).replace(microsecond=message.nanos // 1000)


def context(entries: Context | None) -> dict[str, str]:
    """Only values with one plain spelling are taken, since writer and waiter must agree on it."""
    texts = {}
    for name, value in (entries or {}).items():
        if isinstance(value, bool):
            texts[name] = str(value).lower()
        elif isinstance(value, date):
            texts[name] = value.isoformat()
        elif isinstance(value, str):
            texts[name] = value
        elif isinstance(value, numbers.Real | Decimal | UUID):
            texts[name] = str(value)
        else:
            raise InvalidNameError(f"the context's {name} is {value!r}", "give it as text")
    return texts


def keys(values: Iterable[Key], shared: Context | None = None) -> list[api.SignalKey]:
    """A table that is given with no context gets the shared one."""
    each = [values] if isinstance(values, str) else values
    pairs = [(value, shared) if isinstance(value, str) else value for value in each]
    return [api.SignalKey(table=table, context=context(entries)) for table, entries in pairs]


def choice(enum: Any, prefix: str, word: str | None) -> Any:
    """The value of an enum for a word such as "replace-context". None is the unspecified one."""
    if word is None:
        return 0
    known = {name.removeprefix(prefix).lower(): number for name, number in enum.items() if number}
    if (number := known.get(str(word).replace("-", "_"))) is None:
        what = prefix.strip("_").lower()
        raise InvalidArgumentError(f"{what} cannot be {word!r}", f"use one of {', '.join(known)}")
    return number


def word(enum: Any, prefix: str, number: int) -> str:
    """The reverse of `choice`. A newer daemon may send a value that has no name here."""
    name: str = {value: name for name, value in enum.items()}.get(number, "unknown")
    return name.removeprefix(prefix).lower() if number else ""


def sentence(text: object) -> str:
    """Any text, as valid UTF-8 that is short enough for a `details` field."""
    return str(text).encode(errors="backslashreplace")[:_DETAILS_BYTES].decode(errors="ignore")


def describe(error: BaseException) -> str:
    return sentence(f"{type(error).__name__}: {error}".removesuffix(": "))
