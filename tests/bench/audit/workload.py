"""The table and the ten checks of the audit benchmark."""

NOT_NULL = ["order_id", "customer_id", "sku", "order_date"]
STATUSES = ["new", "paid", "shipped", "returned"]
CONDITIONS = [
    "amount BETWEEN 0 AND 10000",
    "quantity BETWEEN 1 AND 100",
    f"status IN ({', '.join(map(repr, STATUSES))})",
]
KEYS = [["order_id"], ["region", "invoice"]]

# Each fault is planted once in this many rows, so that agreeing on the counts means something.
FAULT_EVERY = 1_000_000


def expected(rows):
    """The violations of the not-null checks, the row count, the conditions and the keys."""
    faults = rows // FAULT_EVERY
    return [0, faults, 0, 0, 0, faults, 0, faults, faults, 0]


def select(rows):
    def pick(salt, choices):
        return f"(hash(i, {salt}) % {choices})::BIGINT"

    def fault(place):
        return f"i % {FAULT_EVERY} = {place}"

    return f"""
        SELECT
          10000000 + (i - CASE WHEN {fault(999_000)} THEN 500000 ELSE 0 END) * 7919 % 89999999
            AS order_id,
          CASE WHEN NOT {fault(250_000)} THEN 1 + {pick(1, 900_000)} END AS customer_id,
          'SKU-' || 10000 + {pick(2, 50_000)} AS sku,
          ['north', 'south', 'east', 'west', 'central'][1 + {pick(3, 5)}] AS region,
          'INV-' || 100000000 + i * 104729 % 899999999 AS invoice,
          CASE WHEN {fault(600_000)} THEN 'lost' ELSE {STATUSES}[1 + {pick(4, 4)}] END AS status,
          1 + {pick(5, 100)} AS quantity,
          CASE WHEN {fault(750_000)} THEN -1 ELSE {pick(6, 1_000_000)} / 100 END AS amount,
          DATE '2025-01-01' + {pick(7, 365)}::INT AS order_date,
          'user' || {pick(8, 99_999)} || '@ex.org' AS email
        FROM range({rows}) t(i)
    """
