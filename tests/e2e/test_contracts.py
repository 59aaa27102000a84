"""Contracts: storing them, every way round one, imported files on real data, and drafts."""

import pytest
from support.api import Api

MANIFEST = """
[tables.orders]
checks = [
  { primary_key = "id" },
  { range = "amount", min = 0, name = "no refunds" },
]
"""
GOOD = "id,amount\n1,10\n2,20\n"
BAD = "id,amount\n1,10\n2,-20\n"


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.fixture
def gate(daemon, write):
    """A daemon on which `orders` is under MANIFEST."""
    daemon("apply", write("tollkeeper.toml", MANIFEST)).expect(0)
    return daemon


def results(reply):
    """The outcome and count of each check, by name."""
    return {
        result["name"]: (result["outcome"].removeprefix("OUTCOME_"), int(result["violations"]))
        for result in reply.json["report"]["results"]
    }


def assert_nothing_published(daemon):
    assert not [path for path in daemon.published.rglob("*") if path.is_file()]
    daemon("signal", "get", "orders").expect(1)


def sealed(daemon, data):
    session = daemon("session", "open", "orders", "--json").expect(0).json
    with open(session["ref"], "w") as file:
        file.write(data)
    daemon("session", "complete", session["id"]).expect(0)
    return session["id"]


def test_versions_count_changes_and_outlive_the_daemon(start_daemon, store, write):
    daemon = start_daemon(store=store)

    def version():
        return int(daemon("contract", "show", "ORDERS", "--json").expect(0).json["version"])

    daemon("apply", write("a.toml", MANIFEST)).expect(0)
    daemon("apply", write("b.toml", "# Only a comment is new.\n" + MANIFEST)).expect(0)
    assert version() == 1
    daemon("apply", write("c.toml", MANIFEST.replace("min = 0", "min = 15"))).expect(0)
    daemon.restart()
    assert version() == 2
    assert "orders" in daemon("contract", "list").expect(0).out
    daemon("publish", "orders", write("good.csv", GOOD), "--unchecked").expect(1)

    daemon("contract", "remove", "orders").expect(0)
    daemon("contract", "show", "orders").expect(2)
    daemon("publish", "orders", write("bad.csv", BAD), "--unchecked").expect(0)
    daemon("apply", write("a.toml", MANIFEST)).expect(0)
    assert version() > 2


def test_a_file_is_applied_whole_or_not_at_all(daemon, write):
    typo = daemon("apply", write("typo.toml", MANIFEST.replace("primary_key", "primary_kye")))
    assert (
        'typo.toml:4: unknown key "primary_kye"; did you mean "primary_key"?' in typo.expect(2).err
    )
    unknown = write("backend.toml", MANIFEST + '[tables.refunds]\nbackend = "nowhere"\n')
    assert "nowhere" in daemon("apply", unknown).expect(2).err
    daemon("contract", "show", "orders").expect(2)


def test_good_data_needs_no_checks_of_its_own(gate, write):
    report = gate("publish", "orders", write("a.csv", GOOD), "--json").expect(0).json["report"]
    assert [result["required"] for result in report["results"]] == [True, True]
    assert (gate.published / "orders.csv").read_text() == GOOD


def test_no_choice_of_checks_gets_bad_data_past(gate, write):
    lenient = write("lenient.toml", MANIFEST.replace("min = 0", "min = -99"))
    warning = write("warning.toml", MANIFEST.replace("min = 0", 'min = 0, severity = "warn"'))
    for table, *flags in [
        ["orders"],
        ["ORDERS", "--min-rows", "1"],
        ["orders", "--unchecked"],
        ["orders", "--min-rows", "1", "--on-failure", "continue"],
        ["orders", "--contract", lenient],
        ["orders", "--contract", warning],
        ["orders", "--contract", write("same.toml", MANIFEST), "--on-failure", "continue"],
    ]:
        reply = gate("publish", table, write("a.csv", BAD), *flags, "--json").expect(1)
        assert reply.json["state"] == "STATE_ROLLED_BACK", flags
        failed = [r for r in reply.json["report"]["results"] if r["outcome"] == "OUTCOME_FAILED"]
        assert ("no refunds", True) in [(r["name"], r["required"]) for r in failed], flags
    assert_nothing_published(gate)


def test_continue_still_softens_the_writers_own_checks(gate, write):
    flags = ["--min-rows", "5", "--on-failure", "continue"]
    gate("publish", "orders", write("a.csv", GOOD), *flags).expect(0)
    assert gate("signal", "get", "orders", "--json").json["status"] == "STATUS_DEGRADED"


def test_a_reported_pass_does_not_stand_in_for_a_required_check(gate):
    api = Api(gate)
    session = api.sealed("orders", BAD.encode())
    claim = {"name": "no refunds", "outcome": "OUTCOME_PASSED", "required": True}
    assert not api.audit(session, reported=[claim]).report.passed
    gate("session", "publish", session.id).expect(3)
    assert_nothing_published(gate)


def test_other_reader_options_are_refused(gate, write):
    # Read from its second line, this file would pass.
    data = write("a.csv", "id,amount\nid,amount\n1,10\n")
    options = write("options.toml", MANIFEST + "[tables.orders.read_options]\nheader_line = 2\n")
    gate("check", data, "--contract", options).expect(0)
    assert "contract" in gate("publish", "orders", data, "--contract", options).expect(3).err
    assert_nothing_published(gate)


def test_titles_are_skipped_only_if_the_contract_says_so(gate, write):
    data = write("a.csv", "Orders of today\n\n" + GOOD)
    gate("publish", "uncontracted", data, "--not-null", "id").expect(0)
    gate("publish", "orders", data).expect(1)
    gate("apply", write("b.toml", MANIFEST + "read_options.skip_titles = true\n")).expect(0)
    gate("publish", "orders", data).expect(0)


def test_the_signal_cannot_be_emitted_by_hand(gate):
    assert "contract" in gate("signal", "emit", "Orders").expect(3).err
    assert_nothing_published(gate)


@pytest.mark.parametrize("before", [None, MANIFEST.replace("min = 0", "min = -99")])
def test_an_audit_from_before_the_contract_does_not_publish(daemon, write, before):
    if before:
        daemon("apply", write("before.toml", before)).expect(0)
    session = sealed(daemon, BAD)
    daemon("session", "audit", session, "--min-rows", "1").expect(0)
    daemon("apply", write("after.toml", MANIFEST)).expect(0)
    assert "contract" in daemon("session", "publish", session).expect(3).err
    daemon("session", "audit", session, "--min-rows", "1").expect(1)
    assert_nothing_published(daemon)


def test_a_new_audit_under_the_changed_contract_publishes(gate, write):
    session = sealed(gate, GOOD)
    gate("session", "audit", session).expect(0)
    gate("apply", write("after.toml", MANIFEST.replace("min = 0", "min = 5"))).expect(0)
    gate("session", "publish", session).expect(3)
    gate("session", "audit", session).expect(0)
    gate("session", "publish", session).expect(0)


def test_context_keys_and_format_must_match(daemon, write):
    daemon("apply", write("a.toml", MANIFEST + 'context_keys = ["ds"]\nformat = "csv"\n')).expect(0)
    data = write("a.csv", GOOD)
    for context in [[], ["--ctx", "day=1"], ["--ctx", "ds=1", "--ctx", "region=EU"]]:
        assert "ds" in daemon("publish", "orders", data, *context).expect(3).err
    lines = write("a.jsonl", '{"id": 1, "amount": 1}\n')
    daemon("publish", "orders", lines, "--ctx", "ds=1").expect(3)
    assert_nothing_published(daemon)
    daemon("publish", "orders", data, "--ctx", "ds=1").expect(0)
    daemon("wait", "orders", "--ctx", "ds=1", "--ctx", "region=EU", "--timeout", "0").expect(0)


def test_a_sensitive_table_shows_no_values(daemon, write):
    daemon("apply", write("a.toml", MANIFEST + "samples = false\n")).expect(0)
    reply = daemon("publish", "orders", write("a.csv", "id,amount\n1,-7654321\n"), "--json")
    assert results(reply.expect(1))["no refunds"] == ("FAILED", 1)
    assert "-7654321" not in reply.out + reply.err


CUSTOMERS = "id\n1\n2\n"
ORDERS = """\
id,customer,status,amount,parent,code,day
1,1,new,19.99,,AB,2026-01-01
1,9,lost,-1,1,ab,2026-01-02
1,9,lost,,7,ABC,2026-01-03
2,,gone,0.005,2,N/A,2025-12-31
,2,,500,,,
,2,paid,7,8,CD,2026-01-01
"""

DBT = """
version: 2
models:
  - name: orders
    columns:
      - name: id
        data_tests: [unique, not_null]
      - name: customer
        tests:
          - relationships: {to: "ref('customers')", field: id}
          - accepted_values: {values: [1, 2], config: {severity: warn}}
          - is_even
      - name: status
        tests:
          - accepted_values:
              arguments: {values: [new, paid]}
          - not_null:
              config: {error_if: ">1"}
      - name: amount
        tests:
          - dbt_utils.accepted_range: {min_value: 0, max_value: 500, inclusive: false}
          - not_null: {where: "status <> 'lost' -- Lost orders have none."}
      - name: parent
        tests:
          - relationships: {to: "ref('orders')", field: id, where: "amount > 0"}
    tests:
      - dbt_utils.unique_combination_of_columns: {combination_of_columns: [id, customer]}
      - dbt_utils.expression_is_true: {expression: amount > 1}
      - unique: {column_name: "lower(code)"}
      - not_null: {column_name: "coalesce(id, parent)"}
"""


def test_dbt_tests_give_dbts_counts(daemon, write):
    daemon("publish", "customers", write("customers.csv", CUSTOMERS), "--unchecked").expect(0)
    schema = write("schema.yml", DBT)
    assert "is_even(customer)" in daemon("apply", schema).expect(2).err
    daemon("contract", "show", "orders").expect(2)
    daemon("apply", schema, "--acknowledge").expect(0)
    assert "is_even(customer)" in daemon("contract", "show", "orders").expect(0).out

    reply = daemon("publish", "orders", write("orders.csv", ORDERS), "--json").expect(1)
    assert results(reply) == {
        "unique(id)": ("FAILED", 1),
        "not_null(id)": ("FAILED", 2),
        "relationships(customer)": ("FAILED", 2),
        "accepted_values(customer)": ("WARNED", 1),
        "accepted_values(status)": ("FAILED", 2),
        "not_null(status)": ("WARNED", 1),
        "dbt_utils.accepted_range(amount)": ("FAILED", 2),
        "not_null(amount)": ("PASSED", 0),
        "relationships(parent)": ("FAILED", 1),
        "dbt_utils.unique_combination_of_columns(id, customer)": ("FAILED", 2),
        "dbt_utils.expression_is_true(amount > 1)": ("FAILED", 2),
        "unique(lower(code))": ("FAILED", 1),
        "not_null(coalesce(id, parent))": ("FAILED", 1),
    }


ODCS = """
apiVersion: v3.1.0
kind: DataContract
schema:
  - name: Order
    physicalName: orders
    properties:
      - {name: id, logicalType: integer, primaryKey: true, unique: true}
      - name: buyer
        physicalName: customer
        logicalType: string
        required: true
        relationships: [to: customers.id]
        quality:
          - {metric: nullValues, mustBeLessThan: 20, unit: percent}
          - {metric: duplicateValues, mustBeBetween: [0, 2]}
      - name: status
        quality:
          - {metric: invalidValues, arguments: {validValues: [new, paid]}, mustBe: 0}
      - name: amount
        logicalType: number
        logicalTypeOptions: {minimum: 0, exclusiveMaximum: 500, multipleOf: 0.01}
        quality:
          - {metric: missingValues, arguments: {missingValues: [null, -1, N/A]}, mustBe: 0}
          - type: sql
            query: SELECT max({property}) FROM ${object}
            mustBe: 500
      - name: code
        logicalTypeOptions: {maxLength: 2, pattern: "^[A-Z]+$", format: email}
        quality:
          - {metric: missingValues, arguments: {missingValues: [N/A]}, mustBe: 0, severity: warning}
          - {metric: invalidValues, arguments: {validValues: [AB, ab], pattern: "[A-Z]"}, mustBe: 0}
      - name: day
        logicalType: date
        logicalTypeOptions: {minimum: "${FIRST_DAY}"}
    quality:
      - {metric: rowCount, mustBeBetween: [1, 6]}
      - name: by name
        type: sql
        query: select count(*) from Orders where orders.id is null;
        mustBe: 2
      - {name: boolean, type: sql, mustBe: true, query: "select count(*) > 9 from {object}"}
      - name: some
        metric: duplicateValues
        arguments: {properties: [id, code]}
        mustBeGreaterThan: 0
"""


def test_odcs_rules_give_the_standards_counts(daemon, write):
    daemon("publish", "customers", write("customers.csv", CUSTOMERS), "--unchecked").expect(0)
    contract = write("orders.odcs.yaml", ODCS)
    assert "FIRST_DAY" in daemon("apply", contract, "--acknowledge").expect(2).err
    daemon.env["FIRST_DAY"] = "2026-01-01"  # Only clients start from now on.
    assert "format(code)" in daemon("apply", contract).expect(2).err
    daemon("apply", contract, "--acknowledge").expect(0)

    reply = daemon("publish", "orders", write("orders.csv", ORDERS), "--json").expect(1)
    assert results(reply) == {
        "schema": ("PASSED", 0),
        "primaryKey(id)": ("FAILED", 3),
        "unique(id)": ("FAILED", 1),
        "required(customer)": ("FAILED", 1),
        "relationship(customers.id)": ("FAILED", 2),
        "nullValues(customer)": ("PASSED", 1),
        "duplicateValues(customer)": ("FAILED", 2),
        "invalidValues(status)": ("FAILED", 3),
        "minimum(amount)": ("FAILED", 1),
        "exclusiveMaximum(amount)": ("FAILED", 1),
        "multipleOf(amount)": ("FAILED", 1),
        "missingValues(amount)": ("FAILED", 2),
        "sql(amount)": ("PASSED", 0),
        "maxLength(code)": ("FAILED", 2),
        "pattern(code)": ("FAILED", 2),
        "missingValues(code)": ("WARNED", 2),
        "invalidValues(code)": ("FAILED", 4),
        "minimum(day)": ("FAILED", 1),
        "rowCount": ("FAILED", 1),
        "by name": ("PASSED", 0),
        "boolean": ("FAILED", 1),
        "some": ("FAILED", 0),
    }


NESTED = """
apiVersion: v3.0.2
kind: DataContract
schema:
  - name: events
    properties:
      - name: tags
        logicalType: array
        logicalTypeOptions: {minItems: 1, uniqueItems: true}
      - name: to
        logicalType: object
        properties:
          - {name: city, logicalType: string, required: true}
          - {name: floor, logicalType: integer, logicalTypeOptions: {format: u8}}
      - name: at
        logicalType: date
        physicalType: timestamp
        logicalTypeOptions: {maximum: "2026-01-01 10:00:00+10:00", exclusiveMaximum: true}
"""
EVENTS = """\
{"tags": ["a", "a"], "to": {"city": "Oslo", "floor": 256}, "at": "2026-01-01T00:00:00Z"}
{"tags": [], "to": {"city": null, "floor": 255}, "at": "2025-12-31T23:59:59Z"}
{"tags": null, "to": null, "at": null}
"""


def test_odcs_rules_reach_nested_columns(daemon, write):
    flags = ["--contract", write("events.yaml", NESTED), "--json"]
    assert results(daemon("check", write("events.jsonl", EVENTS), *flags).expect(1)) == {
        "schema": ("PASSED", 0),
        "minItems(tags)": ("FAILED", 1),
        "uniqueItems(tags)": ("FAILED", 1),
        "required(to.city)": ("FAILED", 1),
        "format(to.floor)": ("FAILED", 1),
        "maximum(at)": ("FAILED", 1),
    }


def test_a_draft_admits_its_data_and_stops_a_change(daemon, write):
    rows = "".join(f"{i};{'ab'[i % 2]};{i},5\n" for i in range(1, 21))
    text = "Daily orders\n\nid;kind;amount\n" + rows
    data = write("export.csv", text)
    draft = daemon("init", data, "--table", "orders").expect(0).out
    assert_nothing_published(daemon)
    daemon("apply", write("tollkeeper.toml", draft)).expect(0)
    daemon("publish", "orders", data).expect(0)

    reply = daemon("publish", "orders", write("next.csv", text + "20;c;-1,5\n"), "--json").expect(1)
    assert [count for outcome, count in results(reply).values() if outcome == "FAILED"] == [1, 1, 1]
    assert "line 3" in daemon("init", write("ragged.csv", "a,b\n1,2\n1,2,3\n")).expect(2).err


def test_a_draft_keeps_the_flags_that_its_data_was_read_with(daemon, write):
    data = write("days.csv", "id,day\n1,02/01/2026\n2,03/01/2026\n")
    draft = daemon("init", data, "--date-format", "%d/%m/%Y").expect(0).out
    assert '[tables.days.read_options]\ndate_format = "%d/%m/%Y"' in draft
    daemon("apply", write("tollkeeper.toml", draft)).expect(0)
    daemon("publish", "days", data, "--expect", "month(day) = 1").expect(0)
