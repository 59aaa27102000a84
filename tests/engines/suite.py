"""The same checks on the same rows, for every engine.

A test module imports `TestEngine`, and has a fixture `gate` whose engine has run SET_UP.
"""

from datetime import UTC, datetime

from support.api import MONDAY, Api, refused
from support.daemon import eventually
from tollkeeper.v1.report_pb2 import CheckResult

ODD = 'odd "name`'
AWKWARD = "it's \\ ${x}; --"
SET_UP = [
    """CREATE TABLE orders (id bigint, customer integer, status varchar, amount decimal(10, 2),
         ratio double precision, ds date, placed timestamp(6), seen varchar, paid boolean,
         "odd ""name`" varchar)""",
    r"""INSERT INTO orders VALUES
      (1, 10, 'new', 10.50, 0.5e0, DATE '2026-01-12', TIMESTAMP '2020-01-12 09:00:00.000001',
       '2020-01-12T09:00:00Z', TRUE, 'a'),
      (2, 10, 'paid', 20.00, CAST('NaN' AS double precision), DATE '2026-01-12',
       TIMESTAMP '2020-01-12 10:00:00', '2020-01-12 10:00:00', FALSE, 'it''s \ ${x}; --'),
      (2, 11, 'NEW', -1.25, 1.5e0, DATE '2026-01-12', NULL, '2020-01-12', NULL, NULL),
      (NULL, 99, NULL, NULL, NULL, DATE '2026-01-13', TIMESTAMP '2020-01-13 00:00:00', NULL,
       TRUE, 'żółw'),
      (NULL, NULL, 'lost', 0, -0.5e0, DATE '2026-01-13', TIMESTAMP '2020-01-13 00:00:00',
       '2020-01-13T00:00:00', TRUE, 'a'),
      (6, 11, 'new', 100, 0e0, DATE '2026-01-13', TIMESTAMP '2020-01-11 00:00:00',
       '2020-01-11T00:00:00', FALSE, 'b')""",
    "CREATE TABLE customers (customer bigint)",
    "INSERT INTO customers VALUES (10), (11)",
    "CREATE TABLE numbers (n bigint)",
    "INSERT INTO numbers VALUES " + ", ".join(f"({n})" for n in range(1000)),
]
ENDLESS = {
    "query": {
        "sql": "SELECT 1 AS one FROM numbers a, numbers b, numbers c, numbers d"
        " WHERE (a.n * b.n + c.n * d.n) % 7 = 3"
    }
}
NO_NULL_ID = {"not_null": {"column": "id"}}
ERROR = "error"


def number(value):
    return {"number": str(value)}


def call(op, *arguments):
    def term(argument):
        if isinstance(argument, dict):
            return argument
        return {"column": argument} if isinstance(argument, str) else {"literal": number(argument)}

    return {"call": {"op": f"OPERATOR_{op}", "arguments": [term(a) for a in arguments]}}


def accepted(column, *texts, **options):
    values = [{"text": text} for text in texts]
    return {"accepted_values": {"column": column, "values": values, **options}}


def schema(**types):
    columns = [{"name": name, "type": f"COLUMN_TYPE_{type}"} for name, type in types.items()]
    return {"schema": {"columns": columns}}


def fresh(column, newest, hours):
    """Allows `hours` more than the age of `newest`."""
    age = datetime.now(UTC) - datetime.fromisoformat(newest).replace(tzinfo=UTC)
    seconds = int(age.total_seconds() + hours * 3600)
    return {"freshness": {"column": column, "max_age": {"seconds": seconds}}}


def condition(sql):
    return {"condition": {"sql": sql}}


def query(sql):
    return {"query": {"sql": sql}}


def metric(sql, value):
    return {"metric": {"sql": sql, "bounds": {"min": value, "max": value}}}


COUNTS = [
    (NO_NULL_ID, 2),
    ({"not_null": {"column": ODD}}, 1),
    ({"not_null": {"column": "STATUS"}, "where": "customer < 50"}, 0),
    ({"row_count": {"min": 10}}, 4),
    ({"unique": {"columns": ["id"]}}, 2),
    ({"unique": {"columns": ["id"], "ignore_nulls": True}}, 1),
    ({"unique": {"columns": ["id", "customer"]}}, 0),
    ({"unique": {"columns": ["ds", "placed", "paid"]}}, 1),
    ({"primary_key": {"columns": ["id"]}}, 3),
    (condition("amount > 0"), 3),
    ({"condition": {"sql": "amount > 0 -- a remark; )", "ignore_nulls": True}}, 2),
    (condition("/* ( */ status <> ');'"), 1),
    (query("SELECT * FROM {table} WHERE customer <= 11;"), 4),
    (query("WITH big AS (SELECT id FROM {table} WHERE amount > 15) SELECT id FROM big"), 2),
    ({"expression": call("GREATER", call("DIVIDE", "customer", 4), 2.6)}, 3),
    ({"expression": call("GREATER", call("DIVIDE", 1, "amount"), -99)}, 2),
    ({"expression": call("EQUAL", call("MODULO", "amount", 1), -0.25)}, 5),
    ({"expression": call("OR", "paid", call("IS_NULL", "status"))}, 3),
    (accepted("status", "new", "paid"), 3),
    (accepted("status", "new", count_distinct=True, ignore_nulls=True), 3),
    (accepted("customer", "10", "11"), 2),
    (accepted(ODD, "a", AWKWARD), 3),
    ({"range": {"column": "amount", "min": number(0), "max": number(20)}}, 3),
    ({"range": {"column": "ratio", "min": number(0)}}, 3),
    ({"range": {"column": "ratio", "max": number(1), "ignore_nulls": True}}, 2),
    ({"range": {"column": "ds", "max": {"date": "2026-01-12"}}}, 3),
    ({"range": {"column": "placed", "min": {"timestamp": "2020-01-12T10:00:00.000001+01:00"}}}, 2),
    ({"range": {"column": "seen", "min": {"timestamp": "2020-01-12T09:00:00"}}}, 3),
    ({"pattern": {"column": "status", "regex": "^[a-z]+$"}}, 2),
    ({"pattern": {"column": "customer", "regex": r"\d0"}}, 4),
    ({"length": {"column": ODD, "min": 4, "max": 4}}, 5),
    (schema(id="INTEGER", amount="NUMBER", ratio="NUMBER", status="TEXT", paid="BOOLEAN"), 0),
    (schema(ds="DATE", placed="TIMESTAMP", amount="INTEGER", id="TEXT", gone="TEXT"), 3),
    (fresh("placed", "2020-01-13", 0.9), 0),
    (fresh("placed", "2020-01-13", -0.1), 1),
    (fresh("seen", "2020-01-13", 0.9), 0),
    (fresh("seen", "2020-01-13", -0.1), 1),
    ({"references": {"columns": ["customer"], "table": "customers"}}, 2),
    ({"references": {"columns": ["customer"], "table": "customers", "ignore_nulls": True}}, 1),
    (metric("SELECT sum(amount) FROM {table}", 129.25), 0),
    (metric("SELECT min(amount) / 10 FROM {table} WHERE id = 1", 1.05), 0),
    (metric("SELECT max(ratio) FROM {table} WHERE customer = 11", 2), 1),
]

NOT_ONE_SELECT = [
    query("DELETE FROM orders"),
    query("SELECT 1; DELETE FROM orders"),
    query("SELECT 1) q; DELETE FROM orders; SELECT 1 FROM (SELECT 1"),
    query("WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone"),
    query("WITH one AS (SELECT 1) DELETE FROM orders"),
    query("SELECT * INTO copied FROM orders"),
    condition("FALSE) OR (TRUE"),
    condition("TRUE; DELETE FROM orders"),
    condition("status = 'open"),
    condition("TRUE /* open"),
    condition("tk__known0 IS NULL"),
    {**NO_NULL_ID, "where": "FALSE) OR (FALSE"},
]


class Gate:
    """A daemon with a passthrough backend on the connection whose settings are given.

    `running` counts the ENDLESS queries that the engine is working on, if it can tell.
    """

    def __init__(self, daemon, running=None):
        self.api = Api(daemon)
        self.running = running

    @staticmethod
    def settings(connection):
        backend = 'backends.through = {kind = "passthrough", connection = "dw"}'
        return f'default_backend = "through"\n{backend}\n[connections.dw]\n{connection}'

    def sealed(self, table="orders", **fields):
        return self.api.write(self.api.OpenSession(table=table, **fields))

    def results(self, *checks, table="orders", context=None, **fields):
        session = self.sealed(table, context=context)
        return self.api.audit(session, *checks, **fields).report.results

    def counts(self, *checks, **fields):
        results = self.results(*checks, **fields)
        print(*(f"{result.name}: {result.details}" for result in results), sep="\n")
        return [ERROR if r.outcome == CheckResult.OUTCOME_ERROR else r.violations for r in results]

    def fails_to_audit(self, words, reason="ENGINE_UNAVAILABLE", check=NO_NULL_ID, **fields):
        session = self.sealed()
        with refused(reason, words):
            self.api.audit(session, check, **fields)
        assert self.api.state(session) == "SEALED"


class TestEngine:
    def test_every_kind_of_check_counts_alike(self, gate):
        customers = gate.api.audit(gate.sealed("customers"), {"row_count": {"min": 2}})
        gate.api.Publish(session_id=customers.id)
        checks = [check for check, _ in COUNTS]
        assert list(zip(checks, gate.counts(*checks), strict=True)) == COUNTS

    def test_a_context_narrows_the_rows_and_names_ignore_case(self, gate):
        checks = NO_NULL_ID, {"row_count": {"max": 1}}, {"unique": {"columns": ["id"]}}
        assert gate.counts(*checks, table="ORDERS", context=MONDAY) == [0, 2, 2]
        assert gate.counts({"row_count": {"min": 3}}, context={"status": "it's"}) == [3]

    def test_samples_show_the_offending_rows(self, gate):
        checks = (
            condition("customer <> 99 AND status <> 'NEW'"),
            query("SELECT amount, ds FROM {table} WHERE amount < 0"),
        )
        rows, selected = (
            [{c.column: c.value for c in s.cells if c.HasField("value")} for s in result.samples]
            for result in gate.results(*checks)
        )
        assert {(row.get("customer"), row.get("status")) for row in rows} == {
            ("11", "NEW"),
            ("99", None),
            (None, "lost"),
        }
        assert selected == [{"amount": "-1.25", "ds": "2026-01-12"}]

    def test_a_check_that_cannot_run_spoils_no_other(self, gate):
        cast = condition("CAST(status AS integer) > 0")
        checks = condition("nothing > 0"), cast, NO_NULL_ID, query("SELECT * FROM absent")
        assert gate.counts(*checks) == [ERROR, ERROR, 2, ERROR]
        assert gate.counts(NO_NULL_ID, table="absent") == [ERROR]
        [hidden] = gate.results(cast, no_samples=True)
        assert "turn samples on" in hidden.details

    def test_a_callers_sql_is_one_select(self, gate):
        assert gate.counts(*NOT_ONE_SELECT) == [ERROR] * len(NOT_ONE_SELECT)
        assert gate.counts({"row_count": {"min": 6, "max": 6}}) == [0]

    def test_a_deadline_ends_the_query(self, gate):
        gate.fails_to_audit("deadline", "TIMED_OUT", ENDLESS, timeout={"seconds": 1})
        if gate.running:
            eventually(lambda: gate.running() == 0)


class TestServer:
    """For engines that run outside the daemon, and so give `running`, in the fixture `remote`."""

    def test_a_caller_who_leaves_ends_the_query(self, remote):
        session = remote.sealed()
        audit = remote.api.Audit(session_id=session.id, checks=[ENDLESS])
        eventually(remote.running, 50)
        audit.cancel()
        eventually(lambda: remote.running() == 0)
        assert remote.api.state(session) == "SEALED"
