"""Each kind of check means to the daemon what it says in Python."""

import copy
import pickle
from datetime import date, timedelta
from decimal import Decimal
from functools import reduce
from operator import and_

import pytest
import tollkeeper as t
from tollkeeper import api, col

DATA = b"""id,age,kind,day,price
1,30,a,2026-01-01,0.1
2,-1,b,2026-01-02,0.2
2,,it's,2026-01-03,0.3
4,50,ccc,2001-01-04,0.4
"""

# With the violations that each finds in DATA.
CHECKS = [
    (t.NullCheck("age"), 1),
    (t.NullCheck("age", where="id = 1"), 0),
    (t.RowCountCheck(min_rows=10), 6),
    (t.RowCountCheck(max_rows=0), 4),
    (t.UniqueCheck(["id"]), 1),
    (t.UniqueCheck("kind"), 0),
    (t.PrimaryKeyCheck(["id", "age"]), 1),
    (t.SqlCheck("adult", "age > 0"), 2),
    (t.SqlCheck("known", "age > 0", ignore_nulls=True), 1),
    (t.QueryCheck("twos", "SELECT * FROM {table} WHERE id = 2"), 2),
    (t.MetricCheck("sum", "SELECT sum(id) FROM {table}", max=0), 1),
    (t.AcceptedValuesCheck("kind", ["a", "it's"]), 2),
    (t.RangeCheck("age", 0), 2),
    (t.RangeCheck("price", 0.1, Decimal("0.4"), exclusive_max=True), 1),
    (t.RangeCheck("day", date(2026, 1, 1)), 1),
    (t.PatternCheck("kind", "^[a-c]$"), 2),
    (t.LengthCheck("kind", max=3), 1),
    (t.SchemaCheck({"id": "integer", "kind": "date", "gone": None}), 2),
    (t.FreshnessCheck("day", timedelta(seconds=1), where="id = 4"), 1),
    (t.ReferencesCheck("id", "people", "person"), 1),
    (t.DriftCheck(10), 0),
]
EXPRESSIONS = [
    (col("age") > 0, 2),
    ((col("age") >= 30) | (col("kind") == "it's"), 1),
    ((col("id") <= 2) & (col("kind") != "a"), 2),
    (~(col("id") < 2), 1),
    (col("age") != None, 1),  # noqa: E711
    (col("age").is_null(), 3),
    (10 - col("id") * 2 == 6, 2),
    ((1 + -col("id")) / 2 == -1.5, 3),
    (col("id") % 2 == 0, 1),
    (col("kind").is_in(["a", "b"]), 2),
    (col("day").is_between(date(2026, 1, 2), date(2026, 1, 3)), 2),
    (col("kind").length() == 1, 2),
    (col("kind").matches("^c+$"), 3),
    (reduce(and_, [col("id") != n for n in range(4, 100)]), 1),
]
CHECKS += [(t.ExpressionCheck(f"e{i}", expr), n) for i, (expr, n) in enumerate(EXPRESSIONS)]


def test_every_check_counts_what_it_should(tk):
    tk.table("people").upload(b"person\n1\n2\n").audit(unchecked=True).publish()
    checks = [pickle.loads(pickle.dumps(copy.deepcopy(check))) for check, _ in CHECKS]
    results = tk.table("t").upload(DATA).audit(checks, on_failure="continue").report.results
    assert [(r.check_name, r.violations, r.passed) for r in results] == [
        (r.check_name, count, not count) for r, (_, count) in zip(results, CHECKS, strict=True)
    ]


def test_every_kind_of_check_has_a_class():
    kinds = {field.name for field in api.Check.DESCRIPTOR.oneofs_by_name["kind"].fields}
    assert {check.to_proto().WhichOneof("kind") for check, _ in CHECKS} == kinds


def test_tolerances_and_severity(tk):
    tunings = [
        {"threshold": 1},
        {"threshold": "25%"},
        {"threshold": "24.9%"},
        {"severity": "warn"},
        {"threshold": 1, "warn_threshold": 0},
    ]
    checks = [t.NullCheck("age", **tuning) for tuning in tunings]
    results = tk.table("t").upload(DATA).audit(checks, on_failure="continue").report.results
    assert [r.outcome for r in results] == ["passed", "passed", "failed", "warned", "warned"]


def test_read_options_and_samples(tk):
    options = {"delimiter": ";", "null_words": ["?"], "column_types": {"b": "text"}}
    session = tk.table("t").upload(b"a;b\n?;1\n2;3\n")
    session.audit([t.NullCheck("a")], on_failure="continue", read_options=options, samples=False)
    assert [(r.violations, r.samples) for r in session.report.failed] == [(1, [])]


def test_a_subclass_with_its_own_run_is_run(tk):
    class Stricter(t.NullCheck):
        def run(self, version_ref, *, conn=None):
            return t.CheckResult(self.name, False, "never good enough")

    with pytest.raises(t.AuditFailedError, match="Stricter: never good enough"):
        tk.table("t").upload(DATA).audit([Stricter("id")])


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: 0 < col("a") < 9,
        lambda: col("a") > 0 and col("b") > 0,
        lambda: col("a") > float("nan"),
        lambda: col("a").is_in("abc"),
        lambda: t.AcceptedValuesCheck("a", "abc"),
        lambda: t.ExpressionCheck("x", "a > 0"),
        lambda: t.NullCheck("a", sevrity="warn"),
        lambda: t.NullCheck("a", threshold=0.02),
        lambda: t.FreshnessCheck("a", "soon"),
    ],
)
def test_a_check_that_would_mean_something_else_is_refused(mistake):
    with pytest.raises((TypeError, ValueError)):
        mistake()
