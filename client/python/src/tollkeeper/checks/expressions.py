"""Row conditions as trees, so that no value is ever spliced into SQL."""

import math
import numbers
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any, NoReturn

from tollkeeper import api
from tollkeeper.errors import InvalidArgumentError


def constant(value: object) -> api.Value:
    match value:
        case None:
            return api.Value()
        case bool():
            return api.Value(boolean=value)
        case str():
            return api.Value(text=value)
        case datetime():
            return api.Value(timestamp=value.isoformat())
        case date():
            return api.Value(date=value.isoformat())
        case numbers.Integral() if -(2**63) <= int(value) < 2**63:
            return api.Value(integer=int(value))
        case numbers.Integral():
            return api.Value(number=str(value))
        case Decimal() if value.is_finite():
            return api.Value(number=str(value))
        case numbers.Real() if math.isfinite(value):
            return api.Value(number=repr(float(value)))
    raise InvalidArgumentError(
        f"{value!r} cannot be a constant in a check",
        "use text, a finite number, a bool, a date, a datetime or None",
    )


@dataclass(frozen=True, eq=False)
class Expr:
    """Built with `col`, `lit` and Python's operators. It follows SQL's three-valued logic."""

    # "column", "literal", or an operator's name in checks.proto.
    kind: str
    arguments: tuple[Any, ...]

    def to_proto(self) -> api.Expression:
        if self.kind == "column":
            return api.Expression(column=self.arguments[0])
        if self.kind == "literal":
            return api.Expression(literal=constant(self.arguments[0]))
        arguments = [argument.to_proto() for argument in self.arguments]
        call = api.Expression.Call(op=f"OPERATOR_{self.kind}", arguments=arguments)
        return api.Expression(call=call)

    def __bool__(self) -> NoReturn:
        # `a and b`, or `0 < x < 9`, would silently drop one of its conditions.
        raise TypeError("combine conditions with &, | and ~, and write a range with is_between()")

    def __eq__(self, other: object) -> "Expr":  # type: ignore[override]
        return self.is_null() if other is None else _call("EQUAL", self, other)

    def __ne__(self, other: object) -> "Expr":  # type: ignore[override]
        return self.is_not_null() if other is None else _call("NOT_EQUAL", self, other)

    def __lt__(self, other: object) -> "Expr":
        return _call("LESS", self, other)

    def __le__(self, other: object) -> "Expr":
        return _call("LESS_OR_EQUAL", self, other)

    def __gt__(self, other: object) -> "Expr":
        return _call("GREATER", self, other)

    def __ge__(self, other: object) -> "Expr":
        return _call("GREATER_OR_EQUAL", self, other)

    def __add__(self, other: object) -> "Expr":
        return _call("ADD", self, other)

    def __radd__(self, other: object) -> "Expr":
        return _call("ADD", other, self)

    def __sub__(self, other: object) -> "Expr":
        return _call("SUBTRACT", self, other)

    def __rsub__(self, other: object) -> "Expr":
        return _call("SUBTRACT", other, self)

    def __mul__(self, other: object) -> "Expr":
        return _call("MULTIPLY", self, other)

    def __rmul__(self, other: object) -> "Expr":
        return _call("MULTIPLY", other, self)

    def __truediv__(self, other: object) -> "Expr":
        return _call("DIVIDE", self, other)

    def __rtruediv__(self, other: object) -> "Expr":
        return _call("DIVIDE", other, self)

    def __mod__(self, other: object) -> "Expr":
        return _call("MODULO", self, other)

    def __rmod__(self, other: object) -> "Expr":
        return _call("MODULO", other, self)

    def __and__(self, other: object) -> "Expr":
        return self._chain("AND", other)

    def __or__(self, other: object) -> "Expr":
        return self._chain("OR", other)

    def __invert__(self) -> "Expr":
        return _call("NOT", self)

    def __neg__(self) -> "Expr":
        return _call("NEGATE", self)

    def is_null(self) -> "Expr":
        return _call("IS_NULL", self)

    def is_not_null(self) -> "Expr":
        return ~self.is_null()

    def is_in(self, candidates: Iterable[object]) -> "Expr":
        if isinstance(candidates, str):
            raise TypeError("is_in() takes a list of values")
        return _call("IN", self, *candidates)

    def is_between(self, low: object, high: object) -> "Expr":
        """Both ends are included."""
        return _call("BETWEEN", self, low, high)

    def length(self) -> "Expr":
        return _call("LENGTH", self)

    def matches(self, regex: str) -> "Expr":
        """It may match anywhere; anchor it with ^ and $."""
        return _call("MATCHES", self, regex)

    def _chain(self, kind: str, other: object) -> "Expr":
        # A long chain stays flat, since the daemon limits a tree's depth.
        return _call(kind, *(self.arguments if self.kind == kind else [self]), other)


def col(name: str) -> Expr:
    return Expr("column", (name,))


def lit(value: object) -> Expr:
    constant(value)
    return Expr("literal", (value,))


def _call(kind: str, *arguments: object) -> Expr:
    return Expr(kind, tuple(each if isinstance(each, Expr) else lit(each) for each in arguments))
