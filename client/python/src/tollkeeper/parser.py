"""Which tables a SQL script reads and writes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ParseResult:
    sources: frozenset[str]
    sinks: frozenset[str]
    # Whatever may hide a table, such as dynamic SQL. With any, the sets may be incomplete.
    warnings: tuple[str, ...] = ()


def extract_lineage(
    sql: str,
    *,
    dialect: str | None = None,
    default_catalog: str | None = None,
    default_schema: str | None = None,
) -> ParseResult:
    """Asks the daemon that the settings name. `Tollkeeper.extract_lineage` asks any other."""
    from tollkeeper.core import Tollkeeper

    return Tollkeeper().extract_lineage(
        sql, dialect=dialect, default_catalog=default_catalog, default_schema=default_schema
    )
