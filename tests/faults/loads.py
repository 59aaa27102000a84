"""What the clients publish, and where. Every row names its load, so readers can trace it."""

import enum
from dataclasses import dataclass
from typing import NamedTuple


class Row(NamedTuple):
    load: str
    id: int
    amount: int | None


class Target(NamedTuple):
    backend: str
    table: str
    day: str = ""

    def __str__(self):
        return f"{self.table} {self.day}".strip()

    @property
    def context(self):
        return {"ds": self.day} if self.day else {}

    @property
    def key(self):
        return {"table": self.table, "context": self.context}


MONDAY, TUESDAY = "2026-01-12", "2026-01-13"
# It changes between CSV and JSON Lines, and between a file and a folder.
SHAPES = Target("files", "shapes")
SALES = Target("files", "sales", MONDAY)
# It is only ever appended to.
JOURNAL = Target("warehouse", "public.journal")
DAILY = Target("warehouse", "public.daily", MONDAY)
ORDERS = Target("lake", "shop.orders")
TARGETS = [
    SHAPES,
    SALES,
    SALES._replace(day=TUESDAY),
    Target("far", "exports"),
    JOURNAL,
    DAILY,
    DAILY._replace(day=TUESDAY),
    ORDERS,
    Target("lake", "shop.lines"),
]


def target_of(message):
    """The target of a session, a signal or an event."""
    key = (message.table, message.context.get("ds", ""))
    return next(target for target in TARGETS if (target.table, target.day) == key)


class Quality(enum.Enum):
    GOOD = enum.auto()
    # One amount is NULL.
    BAD = enum.auto()
    # Likewise, but the caller chooses a soft failure.
    TOLERATED = enum.auto()
    # One of its checks names a column that it lacks, and the caller chooses a soft failure.
    UNCHECKABLE = enum.auto()


@dataclass(frozen=True)
class Load:
    name: str
    target: Target
    quality: Quality = Quality.GOOD
    size: int = 3
    appends: bool = False
    # These are for files alone.
    suffix: str = ".csv"
    is_folder: bool = False
    uploads: bool = False

    @property
    def rows(self):
        flawed = self.quality in (Quality.BAD, Quality.TOLERATED)
        return [Row(self.name, n, None if flawed and n == 0 else 10 + n) for n in range(self.size)]

    @property
    def late_rows(self):
        """What its writer tries to add after the seal."""
        return [Row(f"{self.name}-late", 0, 1)]

    @property
    def audit(self):
        """The fields of its AuditRequest."""
        checks = [
            {"not_null": {"column": "amount"}},
            {"row_count": {"min": self.size, "max": self.size}},
        ]
        if self.quality == Quality.UNCHECKABLE:
            checks.append({"not_null": {"column": "absent"}})
        soft = self.quality in (Quality.TOLERATED, Quality.UNCHECKABLE)
        return {"checks": checks, "on_failure": f"ON_FAILURE_{'CONTINUE' if soft else 'STOP'}"}


def random_load(random, name, target):
    appends = target == JOURNAL or (target.backend == "lake" and random.random() < 0.7)
    is_file = target.backend in ("files", "far")
    return Load(
        name,
        target,
        random.choices(list(Quality), [17, 1, 1, 1])[0],
        size=1000 if is_file and random.random() < 0.05 else random.randint(2, 5),
        appends=appends,
        suffix=random.choice([".csv", ".jsonl"]) if target == SHAPES else ".csv",
        is_folder=target == SHAPES and random.random() < 0.5,
        uploads=is_file and random.random() < 0.5,
    )


def content_of(rows):
    """Rows in a form that is equal whatever their order."""
    return tuple(sorted(rows, key=lambda row: row[:2]))
