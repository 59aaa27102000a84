"""Points an operator at a session's ref."""

import inspect
import re
from abc import ABC, abstractmethod
from typing import Any

from tollkeeper import TollkeeperSession, api
from tollkeeper.errors import InvalidSqlError

from airflow_tollkeeper._compat import AirflowFailException

REF = "tollkeeper_ref"
HOW_TO_REDIRECT = (
    "Write to {{ tollkeeper_ref }} in one of the operator's templated fields, or register a "
    "strategy for its class with airflow_tollkeeper.strategy_registry."
)


class TollkeeperStrategy(ABC):
    """`operator` is a rendered, shallow copy: assign to its attributes, and mutate none."""

    @abstractmethod
    def redirect(self, operator: Any, session: TollkeeperSession) -> None:
        """Makes the operator write to `session.ref`."""

    def restore(self, operator: Any) -> None:  # noqa: B027
        """Undoes what `redirect` changed beyond the copy, however the operator ended."""


class StrategyRegistry:
    """A class gets its own strategy, or else that of its nearest base."""

    def __init__(self) -> None:
        self._strategies: dict[type | str, TollkeeperStrategy] = {}

    def register(self, operator_class: type | str, strategy: TollkeeperStrategy) -> None:
        """A class may be given as "module.Name", which spares importing it."""
        self._strategies[operator_class] = strategy

    def get(self, operator_class: type) -> TollkeeperStrategy | None:
        for cls in operator_class.__mro__:
            for key in (cls, f"{cls.__module__}.{cls.__qualname__}"):
                if key in self._strategies:
                    return self._strategies[key]
        return None


def backend_of(session: TollkeeperSession) -> api.Backend:
    backends = session.client.call(api.ListBackendsRequest()).backends
    found: api.Backend = next(each for each in backends if each.name == session.info.backend)
    return found


class BashStrategy(TollkeeperStrategy):
    """Sets $TOLLKEEPER_REF, as `tollkeeper run` does."""

    def redirect(self, operator: Any, session: TollkeeperSession) -> None:
        operator.append_env = operator.append_env or operator.env is None
        operator.env = {**(operator.env or {}), "TOLLKEEPER_REF": session.ref}


class PythonStrategy(TollkeeperStrategy):
    """Passes `tollkeeper_ref` to a callable that takes it, even in another interpreter."""

    def redirect(self, operator: Any, session: TollkeeperSession) -> None:
        names = list(inspect.signature(operator.python_callable).parameters)
        if REF in names[len(operator.op_args) :]:
            operator.op_kwargs = {**operator.op_kwargs, REF: session.ref}


class SparkStrategy(TollkeeperStrategy):
    """Sets spark.tollkeeper.ref, and for an Iceberg table spark.wap.branch."""

    def redirect(self, operator: Any, session: TollkeeperSession) -> None:
        added = {"spark.tollkeeper.ref": session.ref}
        if backend_of(session).kind == "iceberg":
            added["spark.wap.branch"] = session.ref
        name = "conf" if hasattr(operator, "conf") else "_conf"
        given = getattr(operator, name)
        # SparkSqlOperator takes "key=value,..." in every version, and a dict only in new ones.
        if isinstance(given, str) or (given is None and {"sql", "_sql"} & set(vars(operator))):
            pairs = [f"{key}={value}" for key, value in added.items()]
            setattr(operator, name, ",".join([given, *pairs] if given else pairs))
        else:
            setattr(operator, name, {**(given or {}), **added})


class SqlStrategy(TollkeeperStrategy):
    """Sends an INSERT or COPY to a PostgreSQL staging table, and refuses SQL that would go round
    the gate. With a passthrough backend, the SQL runs as it is."""

    def redirect(self, operator: Any, session: TollkeeperSession) -> None:
        backend = backend_of(session)
        if backend.isolation == api.Backend.ISOLATION_NONE:
            return
        one = isinstance(operator.sql, str)
        statements = [operator.sql] if one else list(operator.sql)
        if backend.kind == "postgres":
            statements = [retarget(sql, session.table, session.ref) for sql in statements]
            operator.sql = statements[0] if one else statements
            if any(_writes_production(sql, session) for sql in statements):
                raise AirflowFailException(
                    f"The SQL would change {session.table} before its audit, so it was not run. "
                    "Only INSERT INTO and COPY ... FROM are redirected, with the table's name in "
                    'full. To replace rows, set write_mode to "replace" or "replace-context".'
                )
        given = [*statements, str(getattr(operator, "parameters", ""))]
        if not any(session.ref in text for text in given):
            raise AirflowFailException(
                f"The SQL would stage nothing for {session.table}, so it was not run. "
                + HOW_TO_REDIRECT
            )


_NAME = r'(?:"(?:[^"]|"")+"|[\w$]+)'
# Texts and comments come first, so that nothing inside them is taken for a statement.
_TARGETS = re.compile(
    rf"""--[^\n]* | /\*.*?\*/ | \bE'(?:[^'\\]|\\.|'')*' | '[^']*' | "[^"]*"
    | (?P<tag>\$\w*\$).*?(?P=tag)
    | (?P<verb>\bINSERT\s+INTO\s+ | \bCOPY\s+(?=[^;(\s]+\s*(?:\([^)]*\)\s*)?FROM\b))
      (?P<name>{_NAME}(?:\.{_NAME})*)""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


def retarget(sql: str, table: str, ref: str) -> str:
    """Replaces the table only where it is written, since its reads are of production."""

    def replace(found: re.Match[str]) -> str:
        is_target = found["name"] and found["name"].replace('"', "").lower() == table.lower()
        return found["verb"] + ref if is_target else found[0]

    return _TARGETS.sub(replace, sql)


def _may_be(name: str, table: str) -> bool:
    """Whether two names can mean one table, when either may leave out its schema."""
    pairs = zip(name.lower().split(".")[::-1], table.lower().split(".")[::-1], strict=False)
    return all(left == right for left, right in pairs)


def _writes_production(sql: str, session: TollkeeperSession) -> bool:
    try:
        lineage = session.client.extract_lineage(sql, dialect="postgres")
    except InvalidSqlError as error:
        raise AirflowFailException(f"The SQL cannot be read, so it was not run: {error}") from error
    if lineage.warnings:
        hidden = "; ".join(lineage.warnings)
        raise AirflowFailException(f"The SQL may write unseen tables, so it was not run: {hidden}")
    return any(_may_be(sink, session.table) for sink in lineage.sinks)


strategy_registry = StrategyRegistry()
for _name, _strategy in {
    "operators.bash.BashOperator": BashStrategy(),
    "operators.python.PythonOperator": PythonStrategy(),
    "providers.standard.operators.bash.BashOperator": BashStrategy(),
    "providers.standard.operators.python.PythonOperator": PythonStrategy(),
    "providers.common.sql.operators.sql.SQLExecuteQueryOperator": SqlStrategy(),
    "providers.apache.spark.operators.spark_submit.SparkSubmitOperator": SparkStrategy(),
    "providers.apache.spark.operators.spark_sql.SparkSqlOperator": SparkStrategy(),
}.items():
    strategy_registry.register(f"airflow.{_name}", _strategy)
