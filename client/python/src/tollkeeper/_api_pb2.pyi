# Generated from proto/ by `make python-api`. Do not edit.
import datetime

from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf import any_pb2 as _any_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Format(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FORMAT_UNSPECIFIED: _ClassVar[Format]
    FORMAT_CSV: _ClassVar[Format]
    FORMAT_PARQUET: _ClassVar[Format]
    FORMAT_JSONL: _ClassVar[Format]

class Scope(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SCOPE_UNSPECIFIED: _ClassVar[Scope]
    SCOPE_WRITTEN: _ClassVar[Scope]
    SCOPE_CONTEXT: _ClassVar[Scope]
    SCOPE_TARGET: _ClassVar[Scope]

class ColumnType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    COLUMN_TYPE_UNSPECIFIED: _ClassVar[ColumnType]
    COLUMN_TYPE_TEXT: _ClassVar[ColumnType]
    COLUMN_TYPE_INTEGER: _ClassVar[ColumnType]
    COLUMN_TYPE_NUMBER: _ClassVar[ColumnType]
    COLUMN_TYPE_BOOLEAN: _ClassVar[ColumnType]
    COLUMN_TYPE_DATE: _ClassVar[ColumnType]
    COLUMN_TYPE_TIMESTAMP: _ClassVar[ColumnType]
    COLUMN_TYPE_OTHER: _ClassVar[ColumnType]

class WriteMode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    WRITE_MODE_UNSPECIFIED: _ClassVar[WriteMode]
    WRITE_MODE_REPLACE: _ClassVar[WriteMode]
    WRITE_MODE_APPEND: _ClassVar[WriteMode]
    WRITE_MODE_REPLACE_CONTEXT: _ClassVar[WriteMode]

class ErrorReason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ERROR_REASON_UNSPECIFIED: _ClassVar[ErrorReason]
    INVALID_ARGUMENT: _ClassVar[ErrorReason]
    INVALID_NAME: _ClassVar[ErrorReason]
    LIMIT_EXCEEDED: _ClassVar[ErrorReason]
    NO_CHECKS: _ClassVar[ErrorReason]
    REQUEST_ID_REUSED: _ClassVar[ErrorReason]
    DEPENDENCY_CYCLE: _ClassVar[ErrorReason]
    INVALID_SQL: _ClassVar[ErrorReason]
    INVALID_CONTRACT: _ClassVar[ErrorReason]
    INVALID_DATA: _ClassVar[ErrorReason]
    UNSUPPORTED: _ClassVar[ErrorReason]
    NOT_FOUND: _ClassVar[ErrorReason]
    WRONG_STATE: _ClassVar[ErrorReason]
    NOTHING_WRITTEN: _ClassVar[ErrorReason]
    CONTRACT_VIOLATION: _ClassVar[ErrorReason]
    AUDIT_OUTDATED: _ClassVar[ErrorReason]
    WRONG_BACKEND: _ClassVar[ErrorReason]
    STORAGE_NOT_SHARED: _ClassVar[ErrorReason]
    CONFLICT: _ClassVar[ErrorReason]
    INPUT_CHANGED: _ClassVar[ErrorReason]
    CURSOR_EXPIRED: _ClassVar[ErrorReason]
    CURSOR_FOREIGN: _ClassVar[ErrorReason]
    BUSY: _ClassVar[ErrorReason]
    STORE_UNAVAILABLE: _ClassVar[ErrorReason]
    BACKEND_UNAVAILABLE: _ClassVar[ErrorReason]
    ENGINE_UNAVAILABLE: _ClassVar[ErrorReason]
    OUTCOME_UNKNOWN: _ClassVar[ErrorReason]
    SHUTTING_DOWN: _ClassVar[ErrorReason]
    NO_SPACE: _ClassVar[ErrorReason]
    OVERLOADED: _ClassVar[ErrorReason]
    TIMED_OUT: _ClassVar[ErrorReason]
    CANCELLED: _ClassVar[ErrorReason]
    UNAUTHENTICATED: _ClassVar[ErrorReason]
    PERMISSION_DENIED: _ClassVar[ErrorReason]
    INTERNAL: _ClassVar[ErrorReason]
    ARCHIVE_UNAVAILABLE: _ClassVar[ErrorReason]
    ARCHIVE_READ_ONLY: _ClassVar[ErrorReason]
    ARCHIVE_DAMAGED: _ClassVar[ErrorReason]
FORMAT_UNSPECIFIED: Format
FORMAT_CSV: Format
FORMAT_PARQUET: Format
FORMAT_JSONL: Format
SCOPE_UNSPECIFIED: Scope
SCOPE_WRITTEN: Scope
SCOPE_CONTEXT: Scope
SCOPE_TARGET: Scope
COLUMN_TYPE_UNSPECIFIED: ColumnType
COLUMN_TYPE_TEXT: ColumnType
COLUMN_TYPE_INTEGER: ColumnType
COLUMN_TYPE_NUMBER: ColumnType
COLUMN_TYPE_BOOLEAN: ColumnType
COLUMN_TYPE_DATE: ColumnType
COLUMN_TYPE_TIMESTAMP: ColumnType
COLUMN_TYPE_OTHER: ColumnType
WRITE_MODE_UNSPECIFIED: WriteMode
WRITE_MODE_REPLACE: WriteMode
WRITE_MODE_APPEND: WriteMode
WRITE_MODE_REPLACE_CONTEXT: WriteMode
ERROR_REASON_UNSPECIFIED: ErrorReason
INVALID_ARGUMENT: ErrorReason
INVALID_NAME: ErrorReason
LIMIT_EXCEEDED: ErrorReason
NO_CHECKS: ErrorReason
REQUEST_ID_REUSED: ErrorReason
DEPENDENCY_CYCLE: ErrorReason
INVALID_SQL: ErrorReason
INVALID_CONTRACT: ErrorReason
INVALID_DATA: ErrorReason
UNSUPPORTED: ErrorReason
NOT_FOUND: ErrorReason
WRONG_STATE: ErrorReason
NOTHING_WRITTEN: ErrorReason
CONTRACT_VIOLATION: ErrorReason
AUDIT_OUTDATED: ErrorReason
WRONG_BACKEND: ErrorReason
STORAGE_NOT_SHARED: ErrorReason
CONFLICT: ErrorReason
INPUT_CHANGED: ErrorReason
CURSOR_EXPIRED: ErrorReason
CURSOR_FOREIGN: ErrorReason
BUSY: ErrorReason
STORE_UNAVAILABLE: ErrorReason
BACKEND_UNAVAILABLE: ErrorReason
ENGINE_UNAVAILABLE: ErrorReason
OUTCOME_UNKNOWN: ErrorReason
SHUTTING_DOWN: ErrorReason
NO_SPACE: ErrorReason
OVERLOADED: ErrorReason
TIMED_OUT: ErrorReason
CANCELLED: ErrorReason
UNAUTHENTICATED: ErrorReason
PERMISSION_DENIED: ErrorReason
INTERNAL: ErrorReason
ARCHIVE_UNAVAILABLE: ErrorReason
ARCHIVE_READ_ONLY: ErrorReason
ARCHIVE_DAMAGED: ErrorReason

class ListSettingsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListSettingsResponse(_message.Message):
    __slots__ = ("settings",)
    class Setting(_message.Message):
        __slots__ = ("key", "value", "origin")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        ORIGIN_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        origin: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ..., origin: _Optional[str] = ...) -> None: ...
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    settings: _containers.RepeatedCompositeFieldContainer[ListSettingsResponse.Setting]
    def __init__(self, settings: _Optional[_Iterable[_Union[ListSettingsResponse.Setting, _Mapping]]] = ...) -> None: ...

class DiagnoseRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Finding(_message.Message):
    __slots__ = ("part", "health", "details", "fix")
    class Health(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        HEALTH_UNSPECIFIED: _ClassVar[Finding.Health]
        HEALTH_OK: _ClassVar[Finding.Health]
        HEALTH_WARNING: _ClassVar[Finding.Health]
        HEALTH_FAILED: _ClassVar[Finding.Health]
    HEALTH_UNSPECIFIED: Finding.Health
    HEALTH_OK: Finding.Health
    HEALTH_WARNING: Finding.Health
    HEALTH_FAILED: Finding.Health
    PART_FIELD_NUMBER: _ClassVar[int]
    HEALTH_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    FIX_FIELD_NUMBER: _ClassVar[int]
    part: str
    health: Finding.Health
    details: str
    fix: str
    def __init__(self, part: _Optional[str] = ..., health: _Optional[_Union[Finding.Health, str]] = ..., details: _Optional[str] = ..., fix: _Optional[str] = ...) -> None: ...

class DiagnoseResponse(_message.Message):
    __slots__ = ("healthy", "findings")
    HEALTHY_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    healthy: bool
    findings: _containers.RepeatedCompositeFieldContainer[Finding]
    def __init__(self, healthy: _Optional[bool] = ..., findings: _Optional[_Iterable[_Union[Finding, _Mapping]]] = ...) -> None: ...

class MoveTableRequest(_message.Message):
    __slots__ = ("table", "backend", "keep_signals", "request_id")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    BACKEND_FIELD_NUMBER: _ClassVar[int]
    KEEP_SIGNALS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    table: str
    backend: str
    keep_signals: bool
    request_id: str
    def __init__(self, table: _Optional[str] = ..., backend: _Optional[str] = ..., keep_signals: _Optional[bool] = ..., request_id: _Optional[str] = ...) -> None: ...

class MoveTableResponse(_message.Message):
    __slots__ = ("table", "backend", "previous_backend", "withdrawn")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    BACKEND_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_BACKEND_FIELD_NUMBER: _ClassVar[int]
    WITHDRAWN_FIELD_NUMBER: _ClassVar[int]
    table: str
    backend: str
    previous_backend: str
    withdrawn: int
    def __init__(self, table: _Optional[str] = ..., backend: _Optional[str] = ..., previous_backend: _Optional[str] = ..., withdrawn: _Optional[int] = ...) -> None: ...

class RetireTableRequest(_message.Message):
    __slots__ = ("table", "request_id")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    table: str
    request_id: str
    def __init__(self, table: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class RetireTableResponse(_message.Message):
    __slots__ = ("table", "withdrawn")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    WITHDRAWN_FIELD_NUMBER: _ClassVar[int]
    table: str
    withdrawn: int
    def __init__(self, table: _Optional[str] = ..., withdrawn: _Optional[int] = ...) -> None: ...

class Backend(_message.Message):
    __slots__ = ("name", "kind", "isolation", "accepts_uploads", "publishes_groups", "recovers", "is_default", "reverts")
    class Isolation(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        ISOLATION_UNSPECIFIED: _ClassVar[Backend.Isolation]
        ISOLATION_NONE: _ClassVar[Backend.Isolation]
        ISOLATION_STAGED: _ClassVar[Backend.Isolation]
        ISOLATION_SEALED: _ClassVar[Backend.Isolation]
    ISOLATION_UNSPECIFIED: Backend.Isolation
    ISOLATION_NONE: Backend.Isolation
    ISOLATION_STAGED: Backend.Isolation
    ISOLATION_SEALED: Backend.Isolation
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    ISOLATION_FIELD_NUMBER: _ClassVar[int]
    ACCEPTS_UPLOADS_FIELD_NUMBER: _ClassVar[int]
    PUBLISHES_GROUPS_FIELD_NUMBER: _ClassVar[int]
    RECOVERS_FIELD_NUMBER: _ClassVar[int]
    IS_DEFAULT_FIELD_NUMBER: _ClassVar[int]
    REVERTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    kind: str
    isolation: Backend.Isolation
    accepts_uploads: bool
    publishes_groups: bool
    recovers: bool
    is_default: bool
    reverts: bool
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[str] = ..., isolation: _Optional[_Union[Backend.Isolation, str]] = ..., accepts_uploads: _Optional[bool] = ..., publishes_groups: _Optional[bool] = ..., recovers: _Optional[bool] = ..., is_default: _Optional[bool] = ..., reverts: _Optional[bool] = ...) -> None: ...

class ListBackendsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListBackendsResponse(_message.Message):
    __slots__ = ("backends",)
    BACKENDS_FIELD_NUMBER: _ClassVar[int]
    backends: _containers.RepeatedCompositeFieldContainer[Backend]
    def __init__(self, backends: _Optional[_Iterable[_Union[Backend, _Mapping]]] = ...) -> None: ...

class SweepRequest(_message.Message):
    __slots__ = ("backend", "older_than")
    BACKEND_FIELD_NUMBER: _ClassVar[int]
    OLDER_THAN_FIELD_NUMBER: _ClassVar[int]
    backend: str
    older_than: _duration_pb2.Duration
    def __init__(self, backend: _Optional[str] = ..., older_than: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class SweepResponse(_message.Message):
    __slots__ = ("removed",)
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    removed: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, removed: _Optional[_Iterable[str]] = ...) -> None: ...

class TestBackendRequest(_message.Message):
    __slots__ = ("backend",)
    BACKEND_FIELD_NUMBER: _ClassVar[int]
    backend: str
    def __init__(self, backend: _Optional[str] = ...) -> None: ...

class TestBackendResponse(_message.Message):
    __slots__ = ("passed", "rules")
    class Rule(_message.Message):
        __slots__ = ("name", "passed", "skipped", "details")
        NAME_FIELD_NUMBER: _ClassVar[int]
        PASSED_FIELD_NUMBER: _ClassVar[int]
        SKIPPED_FIELD_NUMBER: _ClassVar[int]
        DETAILS_FIELD_NUMBER: _ClassVar[int]
        name: str
        passed: bool
        skipped: bool
        details: str
        def __init__(self, name: _Optional[str] = ..., passed: _Optional[bool] = ..., skipped: _Optional[bool] = ..., details: _Optional[str] = ...) -> None: ...
    PASSED_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    passed: bool
    rules: _containers.RepeatedCompositeFieldContainer[TestBackendResponse.Rule]
    def __init__(self, passed: _Optional[bool] = ..., rules: _Optional[_Iterable[_Union[TestBackendResponse.Rule, _Mapping]]] = ...) -> None: ...

class Column(_message.Message):
    __slots__ = ("name", "type")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    name: str
    type: ColumnType
    def __init__(self, name: _Optional[str] = ..., type: _Optional[_Union[ColumnType, str]] = ...) -> None: ...

class ReadOptions(_message.Message):
    __slots__ = ("delimiter", "encoding", "header_line", "null_words", "decimal_mark", "date_format", "column_types", "skip_titles")
    class ColumnTypesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: ColumnType
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[ColumnType, str]] = ...) -> None: ...
    DELIMITER_FIELD_NUMBER: _ClassVar[int]
    ENCODING_FIELD_NUMBER: _ClassVar[int]
    HEADER_LINE_FIELD_NUMBER: _ClassVar[int]
    NULL_WORDS_FIELD_NUMBER: _ClassVar[int]
    DECIMAL_MARK_FIELD_NUMBER: _ClassVar[int]
    DATE_FORMAT_FIELD_NUMBER: _ClassVar[int]
    COLUMN_TYPES_FIELD_NUMBER: _ClassVar[int]
    SKIP_TITLES_FIELD_NUMBER: _ClassVar[int]
    delimiter: str
    encoding: str
    header_line: int
    null_words: _containers.RepeatedScalarFieldContainer[str]
    decimal_mark: str
    date_format: str
    column_types: _containers.ScalarMap[str, ColumnType]
    skip_titles: bool
    def __init__(self, delimiter: _Optional[str] = ..., encoding: _Optional[str] = ..., header_line: _Optional[int] = ..., null_words: _Optional[_Iterable[str]] = ..., decimal_mark: _Optional[str] = ..., date_format: _Optional[str] = ..., column_types: _Optional[_Mapping[str, ColumnType]] = ..., skip_titles: _Optional[bool] = ...) -> None: ...

class SignalKey(_message.Message):
    __slots__ = ("table", "context")
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TABLE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    table: str
    context: _containers.ScalarMap[str, str]
    def __init__(self, table: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Value(_message.Message):
    __slots__ = ("text", "integer", "number", "boolean", "date", "timestamp")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    INTEGER_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    BOOLEAN_FIELD_NUMBER: _ClassVar[int]
    DATE_FIELD_NUMBER: _ClassVar[int]
    TIMESTAMP_FIELD_NUMBER: _ClassVar[int]
    text: str
    integer: int
    number: str
    boolean: bool
    date: str
    timestamp: str
    def __init__(self, text: _Optional[str] = ..., integer: _Optional[int] = ..., number: _Optional[str] = ..., boolean: _Optional[bool] = ..., date: _Optional[str] = ..., timestamp: _Optional[str] = ...) -> None: ...

class Expression(_message.Message):
    __slots__ = ("column", "literal", "call")
    class Operator(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        OPERATOR_UNSPECIFIED: _ClassVar[Expression.Operator]
        OPERATOR_EQUAL: _ClassVar[Expression.Operator]
        OPERATOR_NOT_EQUAL: _ClassVar[Expression.Operator]
        OPERATOR_LESS: _ClassVar[Expression.Operator]
        OPERATOR_LESS_OR_EQUAL: _ClassVar[Expression.Operator]
        OPERATOR_GREATER: _ClassVar[Expression.Operator]
        OPERATOR_GREATER_OR_EQUAL: _ClassVar[Expression.Operator]
        OPERATOR_ADD: _ClassVar[Expression.Operator]
        OPERATOR_SUBTRACT: _ClassVar[Expression.Operator]
        OPERATOR_MULTIPLY: _ClassVar[Expression.Operator]
        OPERATOR_DIVIDE: _ClassVar[Expression.Operator]
        OPERATOR_MODULO: _ClassVar[Expression.Operator]
        OPERATOR_AND: _ClassVar[Expression.Operator]
        OPERATOR_OR: _ClassVar[Expression.Operator]
        OPERATOR_NOT: _ClassVar[Expression.Operator]
        OPERATOR_NEGATE: _ClassVar[Expression.Operator]
        OPERATOR_IS_NULL: _ClassVar[Expression.Operator]
        OPERATOR_LENGTH: _ClassVar[Expression.Operator]
        OPERATOR_IN: _ClassVar[Expression.Operator]
        OPERATOR_BETWEEN: _ClassVar[Expression.Operator]
        OPERATOR_MATCHES: _ClassVar[Expression.Operator]
    OPERATOR_UNSPECIFIED: Expression.Operator
    OPERATOR_EQUAL: Expression.Operator
    OPERATOR_NOT_EQUAL: Expression.Operator
    OPERATOR_LESS: Expression.Operator
    OPERATOR_LESS_OR_EQUAL: Expression.Operator
    OPERATOR_GREATER: Expression.Operator
    OPERATOR_GREATER_OR_EQUAL: Expression.Operator
    OPERATOR_ADD: Expression.Operator
    OPERATOR_SUBTRACT: Expression.Operator
    OPERATOR_MULTIPLY: Expression.Operator
    OPERATOR_DIVIDE: Expression.Operator
    OPERATOR_MODULO: Expression.Operator
    OPERATOR_AND: Expression.Operator
    OPERATOR_OR: Expression.Operator
    OPERATOR_NOT: Expression.Operator
    OPERATOR_NEGATE: Expression.Operator
    OPERATOR_IS_NULL: Expression.Operator
    OPERATOR_LENGTH: Expression.Operator
    OPERATOR_IN: Expression.Operator
    OPERATOR_BETWEEN: Expression.Operator
    OPERATOR_MATCHES: Expression.Operator
    class Call(_message.Message):
        __slots__ = ("op", "arguments")
        OP_FIELD_NUMBER: _ClassVar[int]
        ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
        op: Expression.Operator
        arguments: _containers.RepeatedCompositeFieldContainer[Expression]
        def __init__(self, op: _Optional[_Union[Expression.Operator, str]] = ..., arguments: _Optional[_Iterable[_Union[Expression, _Mapping]]] = ...) -> None: ...
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    LITERAL_FIELD_NUMBER: _ClassVar[int]
    CALL_FIELD_NUMBER: _ClassVar[int]
    column: str
    literal: Value
    call: Expression.Call
    def __init__(self, column: _Optional[str] = ..., literal: _Optional[_Union[Value, _Mapping]] = ..., call: _Optional[_Union[Expression.Call, _Mapping]] = ...) -> None: ...

class Bounds(_message.Message):
    __slots__ = ("min", "max", "exclusive_min", "exclusive_max", "outside")
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    EXCLUSIVE_MIN_FIELD_NUMBER: _ClassVar[int]
    EXCLUSIVE_MAX_FIELD_NUMBER: _ClassVar[int]
    OUTSIDE_FIELD_NUMBER: _ClassVar[int]
    min: float
    max: float
    exclusive_min: bool
    exclusive_max: bool
    outside: bool
    def __init__(self, min: _Optional[float] = ..., max: _Optional[float] = ..., exclusive_min: _Optional[bool] = ..., exclusive_max: _Optional[bool] = ..., outside: _Optional[bool] = ...) -> None: ...

class Threshold(_message.Message):
    __slots__ = ("count", "percent", "count_within", "percent_within")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    PERCENT_FIELD_NUMBER: _ClassVar[int]
    COUNT_WITHIN_FIELD_NUMBER: _ClassVar[int]
    PERCENT_WITHIN_FIELD_NUMBER: _ClassVar[int]
    count: int
    percent: float
    count_within: Bounds
    percent_within: Bounds
    def __init__(self, count: _Optional[int] = ..., percent: _Optional[float] = ..., count_within: _Optional[_Union[Bounds, _Mapping]] = ..., percent_within: _Optional[_Union[Bounds, _Mapping]] = ...) -> None: ...

class Check(_message.Message):
    __slots__ = ("name", "severity", "threshold", "warn_threshold", "where", "scope", "not_null", "row_count", "unique", "primary_key", "condition", "query", "expression", "accepted_values", "range", "pattern", "length", "schema", "freshness", "references", "metric", "drift")
    class Severity(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        SEVERITY_UNSPECIFIED: _ClassVar[Check.Severity]
        SEVERITY_ERROR: _ClassVar[Check.Severity]
        SEVERITY_WARN: _ClassVar[Check.Severity]
    SEVERITY_UNSPECIFIED: Check.Severity
    SEVERITY_ERROR: Check.Severity
    SEVERITY_WARN: Check.Severity
    class NotNull(_message.Message):
        __slots__ = ("column",)
        COLUMN_FIELD_NUMBER: _ClassVar[int]
        column: str
        def __init__(self, column: _Optional[str] = ...) -> None: ...
    class RowCount(_message.Message):
        __slots__ = ("min", "max")
        MIN_FIELD_NUMBER: _ClassVar[int]
        MAX_FIELD_NUMBER: _ClassVar[int]
        min: int
        max: int
        def __init__(self, min: _Optional[int] = ..., max: _Optional[int] = ...) -> None: ...
    class Unique(_message.Message):
        __slots__ = ("columns", "ignore_nulls")
        COLUMNS_FIELD_NUMBER: _ClassVar[int]
        IGNORE_NULLS_FIELD_NUMBER: _ClassVar[int]
        columns: _containers.RepeatedScalarFieldContainer[str]
        ignore_nulls: bool
        def __init__(self, columns: _Optional[_Iterable[str]] = ..., ignore_nulls: _Optional[bool] = ...) -> None: ...
    class PrimaryKey(_message.Message):
        __slots__ = ("columns",)
        COLUMNS_FIELD_NUMBER: _ClassVar[int]
        columns: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, columns: _Optional[_Iterable[str]] = ...) -> None: ...
    class Condition(_message.Message):
        __slots__ = ("sql", "ignore_nulls")
        SQL_FIELD_NUMBER: _ClassVar[int]
        IGNORE_NULLS_FIELD_NUMBER: _ClassVar[int]
        sql: str
        ignore_nulls: bool
        def __init__(self, sql: _Optional[str] = ..., ignore_nulls: _Optional[bool] = ...) -> None: ...
    class Query(_message.Message):
        __slots__ = ("sql",)
        SQL_FIELD_NUMBER: _ClassVar[int]
        sql: str
        def __init__(self, sql: _Optional[str] = ...) -> None: ...
    class AcceptedValues(_message.Message):
        __slots__ = ("column", "values", "ignore_nulls", "count_distinct")
        COLUMN_FIELD_NUMBER: _ClassVar[int]
        VALUES_FIELD_NUMBER: _ClassVar[int]
        IGNORE_NULLS_FIELD_NUMBER: _ClassVar[int]
        COUNT_DISTINCT_FIELD_NUMBER: _ClassVar[int]
        column: str
        values: _containers.RepeatedCompositeFieldContainer[Value]
        ignore_nulls: bool
        count_distinct: bool
        def __init__(self, column: _Optional[str] = ..., values: _Optional[_Iterable[_Union[Value, _Mapping]]] = ..., ignore_nulls: _Optional[bool] = ..., count_distinct: _Optional[bool] = ...) -> None: ...
    class Range(_message.Message):
        __slots__ = ("column", "min", "max", "exclusive_min", "exclusive_max", "ignore_nulls")
        COLUMN_FIELD_NUMBER: _ClassVar[int]
        MIN_FIELD_NUMBER: _ClassVar[int]
        MAX_FIELD_NUMBER: _ClassVar[int]
        EXCLUSIVE_MIN_FIELD_NUMBER: _ClassVar[int]
        EXCLUSIVE_MAX_FIELD_NUMBER: _ClassVar[int]
        IGNORE_NULLS_FIELD_NUMBER: _ClassVar[int]
        column: str
        min: Value
        max: Value
        exclusive_min: bool
        exclusive_max: bool
        ignore_nulls: bool
        def __init__(self, column: _Optional[str] = ..., min: _Optional[_Union[Value, _Mapping]] = ..., max: _Optional[_Union[Value, _Mapping]] = ..., exclusive_min: _Optional[bool] = ..., exclusive_max: _Optional[bool] = ..., ignore_nulls: _Optional[bool] = ...) -> None: ...
    class Pattern(_message.Message):
        __slots__ = ("column", "regex", "ignore_nulls")
        COLUMN_FIELD_NUMBER: _ClassVar[int]
        REGEX_FIELD_NUMBER: _ClassVar[int]
        IGNORE_NULLS_FIELD_NUMBER: _ClassVar[int]
        column: str
        regex: str
        ignore_nulls: bool
        def __init__(self, column: _Optional[str] = ..., regex: _Optional[str] = ..., ignore_nulls: _Optional[bool] = ...) -> None: ...
    class Length(_message.Message):
        __slots__ = ("column", "min", "max", "ignore_nulls")
        COLUMN_FIELD_NUMBER: _ClassVar[int]
        MIN_FIELD_NUMBER: _ClassVar[int]
        MAX_FIELD_NUMBER: _ClassVar[int]
        IGNORE_NULLS_FIELD_NUMBER: _ClassVar[int]
        column: str
        min: int
        max: int
        ignore_nulls: bool
        def __init__(self, column: _Optional[str] = ..., min: _Optional[int] = ..., max: _Optional[int] = ..., ignore_nulls: _Optional[bool] = ...) -> None: ...
    class Schema(_message.Message):
        __slots__ = ("columns", "no_extra_columns", "no_breaking_change")
        COLUMNS_FIELD_NUMBER: _ClassVar[int]
        NO_EXTRA_COLUMNS_FIELD_NUMBER: _ClassVar[int]
        NO_BREAKING_CHANGE_FIELD_NUMBER: _ClassVar[int]
        columns: _containers.RepeatedCompositeFieldContainer[Column]
        no_extra_columns: bool
        no_breaking_change: bool
        def __init__(self, columns: _Optional[_Iterable[_Union[Column, _Mapping]]] = ..., no_extra_columns: _Optional[bool] = ..., no_breaking_change: _Optional[bool] = ...) -> None: ...
    class Freshness(_message.Message):
        __slots__ = ("column", "max_age")
        COLUMN_FIELD_NUMBER: _ClassVar[int]
        MAX_AGE_FIELD_NUMBER: _ClassVar[int]
        column: str
        max_age: _duration_pb2.Duration
        def __init__(self, column: _Optional[str] = ..., max_age: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...
    class References(_message.Message):
        __slots__ = ("columns", "table", "table_columns", "ignore_nulls")
        COLUMNS_FIELD_NUMBER: _ClassVar[int]
        TABLE_FIELD_NUMBER: _ClassVar[int]
        TABLE_COLUMNS_FIELD_NUMBER: _ClassVar[int]
        IGNORE_NULLS_FIELD_NUMBER: _ClassVar[int]
        columns: _containers.RepeatedScalarFieldContainer[str]
        table: str
        table_columns: _containers.RepeatedScalarFieldContainer[str]
        ignore_nulls: bool
        def __init__(self, columns: _Optional[_Iterable[str]] = ..., table: _Optional[str] = ..., table_columns: _Optional[_Iterable[str]] = ..., ignore_nulls: _Optional[bool] = ...) -> None: ...
    class Metric(_message.Message):
        __slots__ = ("sql", "bounds")
        SQL_FIELD_NUMBER: _ClassVar[int]
        BOUNDS_FIELD_NUMBER: _ClassVar[int]
        sql: str
        bounds: Bounds
        def __init__(self, sql: _Optional[str] = ..., bounds: _Optional[_Union[Bounds, _Mapping]] = ...) -> None: ...
    class Drift(_message.Message):
        __slots__ = ("null_rate_column", "tolerance_percent", "window", "min_history")
        NULL_RATE_COLUMN_FIELD_NUMBER: _ClassVar[int]
        TOLERANCE_PERCENT_FIELD_NUMBER: _ClassVar[int]
        WINDOW_FIELD_NUMBER: _ClassVar[int]
        MIN_HISTORY_FIELD_NUMBER: _ClassVar[int]
        null_rate_column: str
        tolerance_percent: float
        window: int
        min_history: int
        def __init__(self, null_rate_column: _Optional[str] = ..., tolerance_percent: _Optional[float] = ..., window: _Optional[int] = ..., min_history: _Optional[int] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    SEVERITY_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    WARN_THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    NOT_NULL_FIELD_NUMBER: _ClassVar[int]
    ROW_COUNT_FIELD_NUMBER: _ClassVar[int]
    UNIQUE_FIELD_NUMBER: _ClassVar[int]
    PRIMARY_KEY_FIELD_NUMBER: _ClassVar[int]
    CONDITION_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    EXPRESSION_FIELD_NUMBER: _ClassVar[int]
    ACCEPTED_VALUES_FIELD_NUMBER: _ClassVar[int]
    RANGE_FIELD_NUMBER: _ClassVar[int]
    PATTERN_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    FRESHNESS_FIELD_NUMBER: _ClassVar[int]
    REFERENCES_FIELD_NUMBER: _ClassVar[int]
    METRIC_FIELD_NUMBER: _ClassVar[int]
    DRIFT_FIELD_NUMBER: _ClassVar[int]
    name: str
    severity: Check.Severity
    threshold: Threshold
    warn_threshold: Threshold
    where: str
    scope: Scope
    not_null: Check.NotNull
    row_count: Check.RowCount
    unique: Check.Unique
    primary_key: Check.PrimaryKey
    condition: Check.Condition
    query: Check.Query
    expression: Expression
    accepted_values: Check.AcceptedValues
    range: Check.Range
    pattern: Check.Pattern
    length: Check.Length
    schema: Check.Schema
    freshness: Check.Freshness
    references: Check.References
    metric: Check.Metric
    drift: Check.Drift
    def __init__(self, name: _Optional[str] = ..., severity: _Optional[_Union[Check.Severity, str]] = ..., threshold: _Optional[_Union[Threshold, _Mapping]] = ..., warn_threshold: _Optional[_Union[Threshold, _Mapping]] = ..., where: _Optional[str] = ..., scope: _Optional[_Union[Scope, str]] = ..., not_null: _Optional[_Union[Check.NotNull, _Mapping]] = ..., row_count: _Optional[_Union[Check.RowCount, _Mapping]] = ..., unique: _Optional[_Union[Check.Unique, _Mapping]] = ..., primary_key: _Optional[_Union[Check.PrimaryKey, _Mapping]] = ..., condition: _Optional[_Union[Check.Condition, _Mapping]] = ..., query: _Optional[_Union[Check.Query, _Mapping]] = ..., expression: _Optional[_Union[Expression, _Mapping]] = ..., accepted_values: _Optional[_Union[Check.AcceptedValues, _Mapping]] = ..., range: _Optional[_Union[Check.Range, _Mapping]] = ..., pattern: _Optional[_Union[Check.Pattern, _Mapping]] = ..., length: _Optional[_Union[Check.Length, _Mapping]] = ..., schema: _Optional[_Union[Check.Schema, _Mapping]] = ..., freshness: _Optional[_Union[Check.Freshness, _Mapping]] = ..., references: _Optional[_Union[Check.References, _Mapping]] = ..., metric: _Optional[_Union[Check.Metric, _Mapping]] = ..., drift: _Optional[_Union[Check.Drift, _Mapping]] = ...) -> None: ...

class Contract(_message.Message):
    __slots__ = ("table", "backend", "context_keys", "checks", "read_options", "no_samples", "unsupported", "format", "version", "apply_time", "applied_by")
    class ContextKeys(_message.Message):
        __slots__ = ("keys",)
        KEYS_FIELD_NUMBER: _ClassVar[int]
        keys: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, keys: _Optional[_Iterable[str]] = ...) -> None: ...
    class UnsupportedRule(_message.Message):
        __slots__ = ("name", "reason")
        NAME_FIELD_NUMBER: _ClassVar[int]
        REASON_FIELD_NUMBER: _ClassVar[int]
        name: str
        reason: str
        def __init__(self, name: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...
    TABLE_FIELD_NUMBER: _ClassVar[int]
    BACKEND_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_KEYS_FIELD_NUMBER: _ClassVar[int]
    CHECKS_FIELD_NUMBER: _ClassVar[int]
    READ_OPTIONS_FIELD_NUMBER: _ClassVar[int]
    NO_SAMPLES_FIELD_NUMBER: _ClassVar[int]
    UNSUPPORTED_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    APPLY_TIME_FIELD_NUMBER: _ClassVar[int]
    APPLIED_BY_FIELD_NUMBER: _ClassVar[int]
    table: str
    backend: str
    context_keys: Contract.ContextKeys
    checks: _containers.RepeatedCompositeFieldContainer[Check]
    read_options: ReadOptions
    no_samples: bool
    unsupported: _containers.RepeatedCompositeFieldContainer[Contract.UnsupportedRule]
    format: Format
    version: int
    apply_time: _timestamp_pb2.Timestamp
    applied_by: str
    def __init__(self, table: _Optional[str] = ..., backend: _Optional[str] = ..., context_keys: _Optional[_Union[Contract.ContextKeys, _Mapping]] = ..., checks: _Optional[_Iterable[_Union[Check, _Mapping]]] = ..., read_options: _Optional[_Union[ReadOptions, _Mapping]] = ..., no_samples: _Optional[bool] = ..., unsupported: _Optional[_Iterable[_Union[Contract.UnsupportedRule, _Mapping]]] = ..., format: _Optional[_Union[Format, str]] = ..., version: _Optional[int] = ..., apply_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., applied_by: _Optional[str] = ...) -> None: ...

class CheckResult(_message.Message):
    __slots__ = ("name", "outcome", "violations", "details", "samples", "scope", "observed", "required", "reported", "check_id")
    class Outcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        OUTCOME_UNSPECIFIED: _ClassVar[CheckResult.Outcome]
        OUTCOME_PASSED: _ClassVar[CheckResult.Outcome]
        OUTCOME_WARNED: _ClassVar[CheckResult.Outcome]
        OUTCOME_FAILED: _ClassVar[CheckResult.Outcome]
        OUTCOME_ERROR: _ClassVar[CheckResult.Outcome]
        OUTCOME_SKIPPED: _ClassVar[CheckResult.Outcome]
    OUTCOME_UNSPECIFIED: CheckResult.Outcome
    OUTCOME_PASSED: CheckResult.Outcome
    OUTCOME_WARNED: CheckResult.Outcome
    OUTCOME_FAILED: CheckResult.Outcome
    OUTCOME_ERROR: CheckResult.Outcome
    OUTCOME_SKIPPED: CheckResult.Outcome
    class Sample(_message.Message):
        __slots__ = ("line", "cells", "file")
        class Cell(_message.Message):
            __slots__ = ("column", "value")
            COLUMN_FIELD_NUMBER: _ClassVar[int]
            VALUE_FIELD_NUMBER: _ClassVar[int]
            column: str
            value: str
            def __init__(self, column: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
        LINE_FIELD_NUMBER: _ClassVar[int]
        CELLS_FIELD_NUMBER: _ClassVar[int]
        FILE_FIELD_NUMBER: _ClassVar[int]
        line: int
        cells: _containers.RepeatedCompositeFieldContainer[CheckResult.Sample.Cell]
        file: str
        def __init__(self, line: _Optional[int] = ..., cells: _Optional[_Iterable[_Union[CheckResult.Sample.Cell, _Mapping]]] = ..., file: _Optional[str] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    VIOLATIONS_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    OBSERVED_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_FIELD_NUMBER: _ClassVar[int]
    REPORTED_FIELD_NUMBER: _ClassVar[int]
    CHECK_ID_FIELD_NUMBER: _ClassVar[int]
    name: str
    outcome: CheckResult.Outcome
    violations: int
    details: str
    samples: _containers.RepeatedCompositeFieldContainer[CheckResult.Sample]
    scope: Scope
    observed: float
    required: bool
    reported: bool
    check_id: str
    def __init__(self, name: _Optional[str] = ..., outcome: _Optional[_Union[CheckResult.Outcome, str]] = ..., violations: _Optional[int] = ..., details: _Optional[str] = ..., samples: _Optional[_Iterable[_Union[CheckResult.Sample, _Mapping]]] = ..., scope: _Optional[_Union[Scope, str]] = ..., observed: _Optional[float] = ..., required: _Optional[bool] = ..., reported: _Optional[bool] = ..., check_id: _Optional[str] = ...) -> None: ...

class Report(_message.Message):
    __slots__ = ("passed", "row_count", "notes", "results", "columns", "duration", "unchecked", "counted")
    PASSED_FIELD_NUMBER: _ClassVar[int]
    ROW_COUNT_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    DURATION_FIELD_NUMBER: _ClassVar[int]
    UNCHECKED_FIELD_NUMBER: _ClassVar[int]
    COUNTED_FIELD_NUMBER: _ClassVar[int]
    passed: bool
    row_count: int
    notes: _containers.RepeatedScalarFieldContainer[str]
    results: _containers.RepeatedCompositeFieldContainer[CheckResult]
    columns: _containers.RepeatedCompositeFieldContainer[Column]
    duration: _duration_pb2.Duration
    unchecked: bool
    counted: bool
    def __init__(self, passed: _Optional[bool] = ..., row_count: _Optional[int] = ..., notes: _Optional[_Iterable[str]] = ..., results: _Optional[_Iterable[_Union[CheckResult, _Mapping]]] = ..., columns: _Optional[_Iterable[_Union[Column, _Mapping]]] = ..., duration: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., unchecked: _Optional[bool] = ..., counted: _Optional[bool] = ...) -> None: ...

class Input(_message.Message):
    __slots__ = ("table", "context", "revision")
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TABLE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    table: str
    context: _containers.ScalarMap[str, str]
    revision: int
    def __init__(self, table: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ..., revision: _Optional[int] = ...) -> None: ...

class Session(_message.Message):
    __slots__ = ("id", "table", "context", "backend", "state", "ref", "sealed_ref", "published_ref", "format", "size_bytes", "report", "rollback_reason", "rollback_details", "warnings", "lease", "expire_time", "open_time", "end_time", "revision", "run_key", "metadata", "inputs", "dry_run", "owner", "mode", "reverted_to")
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        STATE_UNSPECIFIED: _ClassVar[Session.State]
        STATE_QUEUED: _ClassVar[Session.State]
        STATE_OPEN: _ClassVar[Session.State]
        STATE_SEALED: _ClassVar[Session.State]
        STATE_AUDITED: _ClassVar[Session.State]
        STATE_PUBLISHING: _ClassVar[Session.State]
        STATE_PUBLISHED: _ClassVar[Session.State]
        STATE_ROLLED_BACK: _ClassVar[Session.State]
    STATE_UNSPECIFIED: Session.State
    STATE_QUEUED: Session.State
    STATE_OPEN: Session.State
    STATE_SEALED: Session.State
    STATE_AUDITED: Session.State
    STATE_PUBLISHING: Session.State
    STATE_PUBLISHED: Session.State
    STATE_ROLLED_BACK: Session.State
    class RollbackReason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        ROLLBACK_REASON_UNSPECIFIED: _ClassVar[Session.RollbackReason]
        ROLLBACK_REASON_REQUESTED: _ClassVar[Session.RollbackReason]
        ROLLBACK_REASON_WRITE_FAILED: _ClassVar[Session.RollbackReason]
        ROLLBACK_REASON_AUDIT_FAILED: _ClassVar[Session.RollbackReason]
        ROLLBACK_REASON_LEASE_EXPIRED: _ClassVar[Session.RollbackReason]
        ROLLBACK_REASON_CONFLICT: _ClassVar[Session.RollbackReason]
        ROLLBACK_REASON_SUPERSEDED: _ClassVar[Session.RollbackReason]
        ROLLBACK_REASON_PUBLISH_FAILED: _ClassVar[Session.RollbackReason]
    ROLLBACK_REASON_UNSPECIFIED: Session.RollbackReason
    ROLLBACK_REASON_REQUESTED: Session.RollbackReason
    ROLLBACK_REASON_WRITE_FAILED: Session.RollbackReason
    ROLLBACK_REASON_AUDIT_FAILED: Session.RollbackReason
    ROLLBACK_REASON_LEASE_EXPIRED: Session.RollbackReason
    ROLLBACK_REASON_CONFLICT: Session.RollbackReason
    ROLLBACK_REASON_SUPERSEDED: Session.RollbackReason
    ROLLBACK_REASON_PUBLISH_FAILED: Session.RollbackReason
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    BACKEND_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    REF_FIELD_NUMBER: _ClassVar[int]
    SEALED_REF_FIELD_NUMBER: _ClassVar[int]
    PUBLISHED_REF_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    REPORT_FIELD_NUMBER: _ClassVar[int]
    ROLLBACK_REASON_FIELD_NUMBER: _ClassVar[int]
    ROLLBACK_DETAILS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    OPEN_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    RUN_KEY_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    REVERTED_TO_FIELD_NUMBER: _ClassVar[int]
    id: str
    table: str
    context: _containers.ScalarMap[str, str]
    backend: str
    state: Session.State
    ref: str
    sealed_ref: str
    published_ref: str
    format: Format
    size_bytes: int
    report: Report
    rollback_reason: Session.RollbackReason
    rollback_details: str
    warnings: _containers.RepeatedScalarFieldContainer[str]
    lease: _duration_pb2.Duration
    expire_time: _timestamp_pb2.Timestamp
    open_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    revision: int
    run_key: str
    metadata: _containers.ScalarMap[str, str]
    inputs: _containers.RepeatedCompositeFieldContainer[Input]
    dry_run: bool
    owner: str
    mode: WriteMode
    reverted_to: str
    def __init__(self, id: _Optional[str] = ..., table: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ..., backend: _Optional[str] = ..., state: _Optional[_Union[Session.State, str]] = ..., ref: _Optional[str] = ..., sealed_ref: _Optional[str] = ..., published_ref: _Optional[str] = ..., format: _Optional[_Union[Format, str]] = ..., size_bytes: _Optional[int] = ..., report: _Optional[_Union[Report, _Mapping]] = ..., rollback_reason: _Optional[_Union[Session.RollbackReason, str]] = ..., rollback_details: _Optional[str] = ..., warnings: _Optional[_Iterable[str]] = ..., lease: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., expire_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., open_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., revision: _Optional[int] = ..., run_key: _Optional[str] = ..., metadata: _Optional[_Mapping[str, str]] = ..., inputs: _Optional[_Iterable[_Union[Input, _Mapping]]] = ..., dry_run: _Optional[bool] = ..., owner: _Optional[str] = ..., mode: _Optional[_Union[WriteMode, str]] = ..., reverted_to: _Optional[str] = ...) -> None: ...

class Signal(_message.Message):
    __slots__ = ("table", "context", "ready", "reason", "explanation", "failed_checks", "status", "revision", "raise_time", "stale", "stale_details", "origin", "session_id", "version", "published_ref", "audit", "metadata", "inputs", "actor")
    class Status(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        STATUS_UNSPECIFIED: _ClassVar[Signal.Status]
        STATUS_READY: _ClassVar[Signal.Status]
        STATUS_DEGRADED: _ClassVar[Signal.Status]
    STATUS_UNSPECIFIED: Signal.Status
    STATUS_READY: Signal.Status
    STATUS_DEGRADED: Signal.Status
    class Origin(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        ORIGIN_UNSPECIFIED: _ClassVar[Signal.Origin]
        ORIGIN_PUBLISHED: _ClassVar[Signal.Origin]
        ORIGIN_EMITTED: _ClassVar[Signal.Origin]
        ORIGIN_REVERTED: _ClassVar[Signal.Origin]
    ORIGIN_UNSPECIFIED: Signal.Origin
    ORIGIN_PUBLISHED: Signal.Origin
    ORIGIN_EMITTED: Signal.Origin
    ORIGIN_REVERTED: Signal.Origin
    class Reason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        REASON_UNSPECIFIED: _ClassVar[Signal.Reason]
        REASON_NEVER_STARTED: _ClassVar[Signal.Reason]
        REASON_BEING_WRITTEN: _ClassVar[Signal.Reason]
        REASON_AUDIT_FAILED: _ClassVar[Signal.Reason]
        REASON_WRITER_DIED: _ClassVar[Signal.Reason]
        REASON_ROLLED_BACK: _ClassVar[Signal.Reason]
        REASON_WITHDRAWN: _ClassVar[Signal.Reason]
        REASON_REPLACED: _ClassVar[Signal.Reason]
        REASON_DEGRADED: _ClassVar[Signal.Reason]
        REASON_TOO_OLD: _ClassVar[Signal.Reason]
        REASON_STALE: _ClassVar[Signal.Reason]
    REASON_UNSPECIFIED: Signal.Reason
    REASON_NEVER_STARTED: Signal.Reason
    REASON_BEING_WRITTEN: Signal.Reason
    REASON_AUDIT_FAILED: Signal.Reason
    REASON_WRITER_DIED: Signal.Reason
    REASON_ROLLED_BACK: Signal.Reason
    REASON_WITHDRAWN: Signal.Reason
    REASON_REPLACED: Signal.Reason
    REASON_DEGRADED: Signal.Reason
    REASON_TOO_OLD: Signal.Reason
    REASON_STALE: Signal.Reason
    class AuditSummary(_message.Message):
        __slots__ = ("row_count", "passed", "warned", "failed", "skipped", "reported", "unchecked", "contract_version")
        ROW_COUNT_FIELD_NUMBER: _ClassVar[int]
        PASSED_FIELD_NUMBER: _ClassVar[int]
        WARNED_FIELD_NUMBER: _ClassVar[int]
        FAILED_FIELD_NUMBER: _ClassVar[int]
        SKIPPED_FIELD_NUMBER: _ClassVar[int]
        REPORTED_FIELD_NUMBER: _ClassVar[int]
        UNCHECKED_FIELD_NUMBER: _ClassVar[int]
        CONTRACT_VERSION_FIELD_NUMBER: _ClassVar[int]
        row_count: int
        passed: int
        warned: int
        failed: int
        skipped: int
        reported: int
        unchecked: bool
        contract_version: int
        def __init__(self, row_count: _Optional[int] = ..., passed: _Optional[int] = ..., warned: _Optional[int] = ..., failed: _Optional[int] = ..., skipped: _Optional[int] = ..., reported: _Optional[int] = ..., unchecked: _Optional[bool] = ..., contract_version: _Optional[int] = ...) -> None: ...
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TABLE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    READY_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    EXPLANATION_FIELD_NUMBER: _ClassVar[int]
    FAILED_CHECKS_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    RAISE_TIME_FIELD_NUMBER: _ClassVar[int]
    STALE_FIELD_NUMBER: _ClassVar[int]
    STALE_DETAILS_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    PUBLISHED_REF_FIELD_NUMBER: _ClassVar[int]
    AUDIT_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    table: str
    context: _containers.ScalarMap[str, str]
    ready: bool
    reason: Signal.Reason
    explanation: str
    failed_checks: _containers.RepeatedScalarFieldContainer[str]
    status: Signal.Status
    revision: int
    raise_time: _timestamp_pb2.Timestamp
    stale: bool
    stale_details: str
    origin: Signal.Origin
    session_id: str
    version: str
    published_ref: str
    audit: Signal.AuditSummary
    metadata: _containers.ScalarMap[str, str]
    inputs: _containers.RepeatedCompositeFieldContainer[Input]
    actor: str
    def __init__(self, table: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ..., ready: _Optional[bool] = ..., reason: _Optional[_Union[Signal.Reason, str]] = ..., explanation: _Optional[str] = ..., failed_checks: _Optional[_Iterable[str]] = ..., status: _Optional[_Union[Signal.Status, str]] = ..., revision: _Optional[int] = ..., raise_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., stale: _Optional[bool] = ..., stale_details: _Optional[str] = ..., origin: _Optional[_Union[Signal.Origin, str]] = ..., session_id: _Optional[str] = ..., version: _Optional[str] = ..., published_ref: _Optional[str] = ..., audit: _Optional[_Union[Signal.AuditSummary, _Mapping]] = ..., metadata: _Optional[_Mapping[str, str]] = ..., inputs: _Optional[_Iterable[_Union[Input, _Mapping]]] = ..., actor: _Optional[str] = ...) -> None: ...

class Requirement(_message.Message):
    __slots__ = ("accept_degraded", "refuse_stale", "after_revision", "after_time")
    ACCEPT_DEGRADED_FIELD_NUMBER: _ClassVar[int]
    REFUSE_STALE_FIELD_NUMBER: _ClassVar[int]
    AFTER_REVISION_FIELD_NUMBER: _ClassVar[int]
    AFTER_TIME_FIELD_NUMBER: _ClassVar[int]
    accept_degraded: bool
    refuse_stale: bool
    after_revision: int
    after_time: _timestamp_pb2.Timestamp
    def __init__(self, accept_degraded: _Optional[bool] = ..., refuse_stale: _Optional[bool] = ..., after_revision: _Optional[int] = ..., after_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Dependency(_message.Message):
    __slots__ = ("upstream", "downstream", "policy", "all_contexts", "upstream_context", "downstream_context")
    class Policy(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        POLICY_UNSPECIFIED: _ClassVar[Dependency.Policy]
        POLICY_NOTIFY: _ClassVar[Dependency.Policy]
        POLICY_CASCADE: _ClassVar[Dependency.Policy]
    POLICY_UNSPECIFIED: Dependency.Policy
    POLICY_NOTIFY: Dependency.Policy
    POLICY_CASCADE: Dependency.Policy
    class Context(_message.Message):
        __slots__ = ("entries",)
        class EntriesEntry(_message.Message):
            __slots__ = ("key", "value")
            KEY_FIELD_NUMBER: _ClassVar[int]
            VALUE_FIELD_NUMBER: _ClassVar[int]
            key: str
            value: str
            def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
        ENTRIES_FIELD_NUMBER: _ClassVar[int]
        entries: _containers.ScalarMap[str, str]
        def __init__(self, entries: _Optional[_Mapping[str, str]] = ...) -> None: ...
    UPSTREAM_FIELD_NUMBER: _ClassVar[int]
    DOWNSTREAM_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    ALL_CONTEXTS_FIELD_NUMBER: _ClassVar[int]
    UPSTREAM_CONTEXT_FIELD_NUMBER: _ClassVar[int]
    DOWNSTREAM_CONTEXT_FIELD_NUMBER: _ClassVar[int]
    upstream: str
    downstream: str
    policy: Dependency.Policy
    all_contexts: bool
    upstream_context: Dependency.Context
    downstream_context: Dependency.Context
    def __init__(self, upstream: _Optional[str] = ..., downstream: _Optional[str] = ..., policy: _Optional[_Union[Dependency.Policy, str]] = ..., all_contexts: _Optional[bool] = ..., upstream_context: _Optional[_Union[Dependency.Context, _Mapping]] = ..., downstream_context: _Optional[_Union[Dependency.Context, _Mapping]] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("kind", "revision", "time", "table", "context", "session_id", "details", "actor", "status", "rollback_reason")
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        KIND_UNSPECIFIED: _ClassVar[Event.Kind]
        KIND_QUEUED: _ClassVar[Event.Kind]
        KIND_OPENED: _ClassVar[Event.Kind]
        KIND_SEALED: _ClassVar[Event.Kind]
        KIND_AUDITED: _ClassVar[Event.Kind]
        KIND_PUBLISHED: _ClassVar[Event.Kind]
        KIND_ROLLED_BACK: _ClassVar[Event.Kind]
        KIND_RAISED: _ClassVar[Event.Kind]
        KIND_WITHDRAWN: _ClassVar[Event.Kind]
        KIND_STALE: _ClassVar[Event.Kind]
        KIND_CONTRACT_CHANGED: _ClassVar[Event.Kind]
        KIND_DEPENDENCY_CHANGED: _ClassVar[Event.Kind]
        KIND_TABLE_CHANGED: _ClassVar[Event.Kind]
    KIND_UNSPECIFIED: Event.Kind
    KIND_QUEUED: Event.Kind
    KIND_OPENED: Event.Kind
    KIND_SEALED: Event.Kind
    KIND_AUDITED: Event.Kind
    KIND_PUBLISHED: Event.Kind
    KIND_ROLLED_BACK: Event.Kind
    KIND_RAISED: Event.Kind
    KIND_WITHDRAWN: Event.Kind
    KIND_STALE: Event.Kind
    KIND_CONTRACT_CHANGED: Event.Kind
    KIND_DEPENDENCY_CHANGED: Event.Kind
    KIND_TABLE_CHANGED: Event.Kind
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    KIND_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    ROLLBACK_REASON_FIELD_NUMBER: _ClassVar[int]
    kind: Event.Kind
    revision: int
    time: _timestamp_pb2.Timestamp
    table: str
    context: _containers.ScalarMap[str, str]
    session_id: str
    details: str
    actor: str
    status: Signal.Status
    rollback_reason: Session.RollbackReason
    def __init__(self, kind: _Optional[_Union[Event.Kind, str]] = ..., revision: _Optional[int] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., table: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ..., session_id: _Optional[str] = ..., details: _Optional[str] = ..., actor: _Optional[str] = ..., status: _Optional[_Union[Signal.Status, str]] = ..., rollback_reason: _Optional[_Union[Session.RollbackReason, str]] = ...) -> None: ...

class Cursor(_message.Message):
    __slots__ = ("revision", "epoch")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    revision: int
    epoch: str
    def __init__(self, revision: _Optional[int] = ..., epoch: _Optional[str] = ...) -> None: ...

class PublishedVersion(_message.Message):
    __slots__ = ("table", "context", "version", "session_id", "revision", "publish_time", "actor", "status", "audit", "failed_checks", "archive_id", "reverted_to", "withdrawn")
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TABLE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    PUBLISH_TIME_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    AUDIT_FIELD_NUMBER: _ClassVar[int]
    FAILED_CHECKS_FIELD_NUMBER: _ClassVar[int]
    ARCHIVE_ID_FIELD_NUMBER: _ClassVar[int]
    REVERTED_TO_FIELD_NUMBER: _ClassVar[int]
    WITHDRAWN_FIELD_NUMBER: _ClassVar[int]
    table: str
    context: _containers.ScalarMap[str, str]
    version: str
    session_id: str
    revision: int
    publish_time: _timestamp_pb2.Timestamp
    actor: str
    status: Signal.Status
    audit: Signal.AuditSummary
    failed_checks: _containers.RepeatedScalarFieldContainer[str]
    archive_id: str
    reverted_to: str
    withdrawn: bool
    def __init__(self, table: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ..., version: _Optional[str] = ..., session_id: _Optional[str] = ..., revision: _Optional[int] = ..., publish_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., actor: _Optional[str] = ..., status: _Optional[_Union[Signal.Status, str]] = ..., audit: _Optional[_Union[Signal.AuditSummary, _Mapping]] = ..., failed_checks: _Optional[_Iterable[str]] = ..., archive_id: _Optional[str] = ..., reverted_to: _Optional[str] = ..., withdrawn: _Optional[bool] = ...) -> None: ...

class Read(_message.Message):
    __slots__ = ("table", "context", "connection", "query")
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TABLE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    CONNECTION_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    table: str
    context: _containers.ScalarMap[str, str]
    connection: str
    query: str
    def __init__(self, table: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ..., connection: _Optional[str] = ..., query: _Optional[str] = ...) -> None: ...

class Pin(_message.Message):
    __slots__ = ("id", "read", "kind", "version", "archive_id", "tag", "project", "create_time", "actor")
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        KIND_UNSPECIFIED: _ClassVar[Pin.Kind]
        KIND_COPY: _ClassVar[Pin.Kind]
        KIND_TAG: _ClassVar[Pin.Kind]
        KIND_TIME_TRAVEL: _ClassVar[Pin.Kind]
    KIND_UNSPECIFIED: Pin.Kind
    KIND_COPY: Pin.Kind
    KIND_TAG: Pin.Kind
    KIND_TIME_TRAVEL: Pin.Kind
    ID_FIELD_NUMBER: _ClassVar[int]
    READ_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ARCHIVE_ID_FIELD_NUMBER: _ClassVar[int]
    TAG_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    id: str
    read: Read
    kind: Pin.Kind
    version: str
    archive_id: str
    tag: str
    project: str
    create_time: _timestamp_pb2.Timestamp
    actor: str
    def __init__(self, id: _Optional[str] = ..., read: _Optional[_Union[Read, _Mapping]] = ..., kind: _Optional[_Union[Pin.Kind, str]] = ..., version: _Optional[str] = ..., archive_id: _Optional[str] = ..., tag: _Optional[str] = ..., project: _Optional[str] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., actor: _Optional[str] = ...) -> None: ...

class Lockfile(_message.Message):
    __slots__ = ("format_version", "project", "pins")
    FORMAT_VERSION_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    PINS_FIELD_NUMBER: _ClassVar[int]
    format_version: int
    project: str
    pins: _containers.RepeatedCompositeFieldContainer[Pin]
    def __init__(self, format_version: _Optional[int] = ..., project: _Optional[str] = ..., pins: _Optional[_Iterable[_Union[Pin, _Mapping]]] = ...) -> None: ...

class FileList(_message.Message):
    __slots__ = ("format", "suffix", "files")
    class File(_message.Message):
        __slots__ = ("name", "size_bytes", "sha256")
        NAME_FIELD_NUMBER: _ClassVar[int]
        SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
        SHA256_FIELD_NUMBER: _ClassVar[int]
        name: str
        size_bytes: int
        sha256: str
        def __init__(self, name: _Optional[str] = ..., size_bytes: _Optional[int] = ..., sha256: _Optional[str] = ...) -> None: ...
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    SUFFIX_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    format: Format
    suffix: str
    files: _containers.RepeatedCompositeFieldContainer[FileList.File]
    def __init__(self, format: _Optional[_Union[Format, str]] = ..., suffix: _Optional[str] = ..., files: _Optional[_Iterable[_Union[FileList.File, _Mapping]]] = ...) -> None: ...

class ParseContractsRequest(_message.Message):
    __slots__ = ("content", "file_name", "variables")
    class VariablesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    FILE_NAME_FIELD_NUMBER: _ClassVar[int]
    VARIABLES_FIELD_NUMBER: _ClassVar[int]
    content: bytes
    file_name: str
    variables: _containers.ScalarMap[str, str]
    def __init__(self, content: _Optional[bytes] = ..., file_name: _Optional[str] = ..., variables: _Optional[_Mapping[str, str]] = ...) -> None: ...

class ParseContractsResponse(_message.Message):
    __slots__ = ("contracts", "reads")
    CONTRACTS_FIELD_NUMBER: _ClassVar[int]
    READS_FIELD_NUMBER: _ClassVar[int]
    contracts: _containers.RepeatedCompositeFieldContainer[Contract]
    reads: _containers.RepeatedCompositeFieldContainer[Read]
    def __init__(self, contracts: _Optional[_Iterable[_Union[Contract, _Mapping]]] = ..., reads: _Optional[_Iterable[_Union[Read, _Mapping]]] = ...) -> None: ...

class ApplyContractsRequest(_message.Message):
    __slots__ = ("contracts", "acknowledge_unsupported", "request_id")
    CONTRACTS_FIELD_NUMBER: _ClassVar[int]
    ACKNOWLEDGE_UNSUPPORTED_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    contracts: _containers.RepeatedCompositeFieldContainer[Contract]
    acknowledge_unsupported: bool
    request_id: str
    def __init__(self, contracts: _Optional[_Iterable[_Union[Contract, _Mapping]]] = ..., acknowledge_unsupported: _Optional[bool] = ..., request_id: _Optional[str] = ...) -> None: ...

class ApplyContractsResponse(_message.Message):
    __slots__ = ("contracts",)
    CONTRACTS_FIELD_NUMBER: _ClassVar[int]
    contracts: _containers.RepeatedCompositeFieldContainer[Contract]
    def __init__(self, contracts: _Optional[_Iterable[_Union[Contract, _Mapping]]] = ...) -> None: ...

class GetContractRequest(_message.Message):
    __slots__ = ("table", "version")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    table: str
    version: int
    def __init__(self, table: _Optional[str] = ..., version: _Optional[int] = ...) -> None: ...

class ListContractsRequest(_message.Message):
    __slots__ = ("table_prefix", "page_size", "page_token")
    TABLE_PREFIX_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    table_prefix: str
    page_size: int
    page_token: str
    def __init__(self, table_prefix: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListContractsResponse(_message.Message):
    __slots__ = ("contracts", "next_page_token")
    CONTRACTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    contracts: _containers.RepeatedCompositeFieldContainer[Contract]
    next_page_token: str
    def __init__(self, contracts: _Optional[_Iterable[_Union[Contract, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class RemoveContractRequest(_message.Message):
    __slots__ = ("table", "request_id")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    table: str
    request_id: str
    def __init__(self, table: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class DraftContractRequest(_message.Message):
    __slots__ = ("session_id", "table", "read_options")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    READ_OPTIONS_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    table: str
    read_options: ReadOptions
    def __init__(self, session_id: _Optional[str] = ..., table: _Optional[str] = ..., read_options: _Optional[_Union[ReadOptions, _Mapping]] = ...) -> None: ...

class DraftContractResponse(_message.Message):
    __slots__ = ("manifest",)
    MANIFEST_FIELD_NUMBER: _ClassVar[int]
    manifest: str
    def __init__(self, manifest: _Optional[str] = ...) -> None: ...

class RpcStatus(_message.Message):
    __slots__ = ("code", "message", "details")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    details: _containers.RepeatedCompositeFieldContainer[_any_pb2.Any]
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ..., details: _Optional[_Iterable[_Union[_any_pb2.Any, _Mapping]]] = ...) -> None: ...

class RpcErrorInfo(_message.Message):
    __slots__ = ("reason", "domain", "metadata")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    REASON_FIELD_NUMBER: _ClassVar[int]
    DOMAIN_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    reason: str
    domain: str
    metadata: _containers.ScalarMap[str, str]
    def __init__(self, reason: _Optional[str] = ..., domain: _Optional[str] = ..., metadata: _Optional[_Mapping[str, str]] = ...) -> None: ...

class ListVersionsRequest(_message.Message):
    __slots__ = ("table", "context", "page_size", "page_token")
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TABLE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    table: str
    context: _containers.ScalarMap[str, str]
    page_size: int
    page_token: str
    def __init__(self, table: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListVersionsResponse(_message.Message):
    __slots__ = ("versions", "next_page_token")
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    versions: _containers.RepeatedCompositeFieldContainer[PublishedVersion]
    next_page_token: str
    def __init__(self, versions: _Optional[_Iterable[_Union[PublishedVersion, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class RevertRequest(_message.Message):
    __slots__ = ("table", "context", "version", "request_id")
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TABLE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    table: str
    context: _containers.ScalarMap[str, str]
    version: str
    request_id: str
    def __init__(self, table: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ..., version: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class CreatePinRequest(_message.Message):
    __slots__ = ("read", "version", "project", "request_id")
    READ_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    read: Read
    version: str
    project: str
    request_id: str
    def __init__(self, read: _Optional[_Union[Read, _Mapping]] = ..., version: _Optional[str] = ..., project: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class CheckPinRequest(_message.Message):
    __slots__ = ("pin",)
    PIN_FIELD_NUMBER: _ClassVar[int]
    pin: Pin
    def __init__(self, pin: _Optional[_Union[Pin, _Mapping]] = ...) -> None: ...

class CheckPinResponse(_message.Message):
    __slots__ = ("pin", "state", "details", "current_version", "held")
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        STATE_UNSPECIFIED: _ClassVar[CheckPinResponse.State]
        STATE_CURRENT: _ClassVar[CheckPinResponse.State]
        STATE_BEHIND: _ClassVar[CheckPinResponse.State]
        STATE_BROKEN: _ClassVar[CheckPinResponse.State]
    STATE_UNSPECIFIED: CheckPinResponse.State
    STATE_CURRENT: CheckPinResponse.State
    STATE_BEHIND: CheckPinResponse.State
    STATE_BROKEN: CheckPinResponse.State
    PIN_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    CURRENT_VERSION_FIELD_NUMBER: _ClassVar[int]
    HELD_FIELD_NUMBER: _ClassVar[int]
    pin: Pin
    state: CheckPinResponse.State
    details: str
    current_version: str
    held: bool
    def __init__(self, pin: _Optional[_Union[Pin, _Mapping]] = ..., state: _Optional[_Union[CheckPinResponse.State, str]] = ..., details: _Optional[str] = ..., current_version: _Optional[str] = ..., held: _Optional[bool] = ...) -> None: ...

class ListPinsRequest(_message.Message):
    __slots__ = ("table", "project", "page_size", "page_token")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    table: str
    project: str
    page_size: int
    page_token: str
    def __init__(self, table: _Optional[str] = ..., project: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListPinsResponse(_message.Message):
    __slots__ = ("pins", "next_page_token")
    PINS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    pins: _containers.RepeatedCompositeFieldContainer[Pin]
    next_page_token: str
    def __init__(self, pins: _Optional[_Iterable[_Union[Pin, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class DeletePinRequest(_message.Message):
    __slots__ = ("table", "pin_id", "request_id")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    PIN_ID_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    table: str
    pin_id: str
    request_id: str
    def __init__(self, table: _Optional[str] = ..., pin_id: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class ReadDataRequest(_message.Message):
    __slots__ = ("pin", "current", "header_only")
    PIN_FIELD_NUMBER: _ClassVar[int]
    CURRENT_FIELD_NUMBER: _ClassVar[int]
    HEADER_ONLY_FIELD_NUMBER: _ClassVar[int]
    pin: Pin
    current: Read
    header_only: bool
    def __init__(self, pin: _Optional[_Union[Pin, _Mapping]] = ..., current: _Optional[_Union[Read, _Mapping]] = ..., header_only: _Optional[bool] = ...) -> None: ...

class ReadDataResponse(_message.Message):
    __slots__ = ("header", "chunk")
    class Header(_message.Message):
        __slots__ = ("pin", "files")
        PIN_FIELD_NUMBER: _ClassVar[int]
        FILES_FIELD_NUMBER: _ClassVar[int]
        pin: Pin
        files: FileList
        def __init__(self, pin: _Optional[_Union[Pin, _Mapping]] = ..., files: _Optional[_Union[FileList, _Mapping]] = ...) -> None: ...
    HEADER_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    header: ReadDataResponse.Header
    chunk: bytes
    def __init__(self, header: _Optional[_Union[ReadDataResponse.Header, _Mapping]] = ..., chunk: _Optional[bytes] = ...) -> None: ...

class VerifyArchiveRequest(_message.Message):
    __slots__ = ("remove_corrupt",)
    REMOVE_CORRUPT_FIELD_NUMBER: _ClassVar[int]
    remove_corrupt: bool
    def __init__(self, remove_corrupt: _Optional[bool] = ...) -> None: ...

class VerifyArchiveResponse(_message.Message):
    __slots__ = ("intact", "object_count", "size_bytes", "damage")
    class Damage(_message.Message):
        __slots__ = ("object", "missing", "needed_by")
        OBJECT_FIELD_NUMBER: _ClassVar[int]
        MISSING_FIELD_NUMBER: _ClassVar[int]
        NEEDED_BY_FIELD_NUMBER: _ClassVar[int]
        object: str
        missing: bool
        needed_by: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, object: _Optional[str] = ..., missing: _Optional[bool] = ..., needed_by: _Optional[_Iterable[str]] = ...) -> None: ...
    INTACT_FIELD_NUMBER: _ClassVar[int]
    OBJECT_COUNT_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    DAMAGE_FIELD_NUMBER: _ClassVar[int]
    intact: bool
    object_count: int
    size_bytes: int
    damage: _containers.RepeatedCompositeFieldContainer[VerifyArchiveResponse.Damage]
    def __init__(self, intact: _Optional[bool] = ..., object_count: _Optional[int] = ..., size_bytes: _Optional[int] = ..., damage: _Optional[_Iterable[_Union[VerifyArchiveResponse.Damage, _Mapping]]] = ...) -> None: ...

class CollectGarbageRequest(_message.Message):
    __slots__ = ("dry_run",)
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    dry_run: bool
    def __init__(self, dry_run: _Optional[bool] = ...) -> None: ...

class CollectGarbageResponse(_message.Message):
    __slots__ = ("removed_count", "removed_bytes", "kept_count", "kept_bytes", "removed")
    REMOVED_COUNT_FIELD_NUMBER: _ClassVar[int]
    REMOVED_BYTES_FIELD_NUMBER: _ClassVar[int]
    KEPT_COUNT_FIELD_NUMBER: _ClassVar[int]
    KEPT_BYTES_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    removed_count: int
    removed_bytes: int
    kept_count: int
    kept_bytes: int
    removed: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, removed_count: _Optional[int] = ..., removed_bytes: _Optional[int] = ..., kept_count: _Optional[int] = ..., kept_bytes: _Optional[int] = ..., removed: _Optional[_Iterable[str]] = ...) -> None: ...

class ExtractLineageRequest(_message.Message):
    __slots__ = ("sql", "dialect", "default_catalog", "default_schema")
    SQL_FIELD_NUMBER: _ClassVar[int]
    DIALECT_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_CATALOG_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_SCHEMA_FIELD_NUMBER: _ClassVar[int]
    sql: bytes
    dialect: str
    default_catalog: str
    default_schema: str
    def __init__(self, sql: _Optional[bytes] = ..., dialect: _Optional[str] = ..., default_catalog: _Optional[str] = ..., default_schema: _Optional[str] = ...) -> None: ...

class ExtractLineageResponse(_message.Message):
    __slots__ = ("sources", "sinks", "warnings", "flows")
    class Flow(_message.Message):
        __slots__ = ("source", "sink")
        SOURCE_FIELD_NUMBER: _ClassVar[int]
        SINK_FIELD_NUMBER: _ClassVar[int]
        source: str
        sink: str
        def __init__(self, source: _Optional[str] = ..., sink: _Optional[str] = ...) -> None: ...
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    SINKS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    FLOWS_FIELD_NUMBER: _ClassVar[int]
    sources: _containers.RepeatedScalarFieldContainer[str]
    sinks: _containers.RepeatedScalarFieldContainer[str]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    flows: _containers.RepeatedCompositeFieldContainer[ExtractLineageResponse.Flow]
    def __init__(self, sources: _Optional[_Iterable[str]] = ..., sinks: _Optional[_Iterable[str]] = ..., warnings: _Optional[_Iterable[str]] = ..., flows: _Optional[_Iterable[_Union[ExtractLineageResponse.Flow, _Mapping]]] = ...) -> None: ...

class PluginDescribeRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class PluginOffers(_message.Message):
    __slots__ = ("seal", "locate", "recover", "list_staged", "sample", "restore")
    SEAL_FIELD_NUMBER: _ClassVar[int]
    LOCATE_FIELD_NUMBER: _ClassVar[int]
    RECOVER_FIELD_NUMBER: _ClassVar[int]
    LIST_STAGED_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    RESTORE_FIELD_NUMBER: _ClassVar[int]
    seal: bool
    locate: bool
    recover: bool
    list_staged: bool
    sample: bool
    restore: bool
    def __init__(self, seal: _Optional[bool] = ..., locate: _Optional[bool] = ..., recover: _Optional[bool] = ..., list_staged: _Optional[bool] = ..., sample: _Optional[bool] = ..., restore: _Optional[bool] = ...) -> None: ...

class PluginVersion(_message.Message):
    __slots__ = ("session_id", "table", "context", "format", "mode", "ref", "sealed_ref", "published_ref", "state")
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    REF_FIELD_NUMBER: _ClassVar[int]
    SEALED_REF_FIELD_NUMBER: _ClassVar[int]
    PUBLISHED_REF_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    table: str
    context: _containers.ScalarMap[str, str]
    format: Format
    mode: WriteMode
    ref: str
    sealed_ref: str
    published_ref: str
    state: str
    def __init__(self, session_id: _Optional[str] = ..., table: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ..., format: _Optional[_Union[Format, str]] = ..., mode: _Optional[_Union[WriteMode, str]] = ..., ref: _Optional[str] = ..., sealed_ref: _Optional[str] = ..., published_ref: _Optional[str] = ..., state: _Optional[str] = ...) -> None: ...

class PluginSealRequest(_message.Message):
    __slots__ = ("version", "size_bytes", "sha256")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    version: PluginVersion
    size_bytes: int
    sha256: str
    def __init__(self, version: _Optional[_Union[PluginVersion, _Mapping]] = ..., size_bytes: _Optional[int] = ..., sha256: _Optional[str] = ...) -> None: ...

class PluginRestoreRequest(_message.Message):
    __slots__ = ("version", "earlier")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    EARLIER_FIELD_NUMBER: _ClassVar[int]
    version: PluginVersion
    earlier: PluginVersion
    def __init__(self, version: _Optional[_Union[PluginVersion, _Mapping]] = ..., earlier: _Optional[_Union[PluginVersion, _Mapping]] = ...) -> None: ...

class PluginLocateRequest(_message.Message):
    __slots__ = ("version", "published")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    PUBLISHED_FIELD_NUMBER: _ClassVar[int]
    version: PluginVersion
    published: SignalKey
    def __init__(self, version: _Optional[_Union[PluginVersion, _Mapping]] = ..., published: _Optional[_Union[SignalKey, _Mapping]] = ...) -> None: ...

class PluginRows(_message.Message):
    __slots__ = ("files", "format", "connection", "table", "select")
    FILES_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    CONNECTION_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    SELECT_FIELD_NUMBER: _ClassVar[int]
    files: _containers.RepeatedScalarFieldContainer[str]
    format: Format
    connection: str
    table: _containers.RepeatedScalarFieldContainer[str]
    select: str
    def __init__(self, files: _Optional[_Iterable[str]] = ..., format: _Optional[_Union[Format, str]] = ..., connection: _Optional[str] = ..., table: _Optional[_Iterable[str]] = ..., select: _Optional[str] = ...) -> None: ...

class PluginLocation(_message.Message):
    __slots__ = ("written", "context", "target")
    WRITTEN_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    written: PluginRows
    context: PluginRows
    target: PluginRows
    def __init__(self, written: _Optional[_Union[PluginRows, _Mapping]] = ..., context: _Optional[_Union[PluginRows, _Mapping]] = ..., target: _Optional[_Union[PluginRows, _Mapping]] = ...) -> None: ...

class PluginRollbackResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class PluginListStagedRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class PluginListStagedResponse(_message.Message):
    __slots__ = ("staged",)
    class Staged(_message.Message):
        __slots__ = ("version", "create_time")
        VERSION_FIELD_NUMBER: _ClassVar[int]
        CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
        version: PluginVersion
        create_time: _timestamp_pb2.Timestamp
        def __init__(self, version: _Optional[_Union[PluginVersion, _Mapping]] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...
    STAGED_FIELD_NUMBER: _ClassVar[int]
    staged: _containers.RepeatedCompositeFieldContainer[PluginListStagedResponse.Staged]
    def __init__(self, staged: _Optional[_Iterable[_Union[PluginListStagedResponse.Staged, _Mapping]]] = ...) -> None: ...

class PluginSampleRequest(_message.Message):
    __slots__ = ("create_table", "write", "read_table", "drop_table")
    class Write(_message.Message):
        __slots__ = ("version", "ids")
        VERSION_FIELD_NUMBER: _ClassVar[int]
        IDS_FIELD_NUMBER: _ClassVar[int]
        version: PluginVersion
        ids: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, version: _Optional[_Union[PluginVersion, _Mapping]] = ..., ids: _Optional[_Iterable[int]] = ...) -> None: ...
    CREATE_TABLE_FIELD_NUMBER: _ClassVar[int]
    WRITE_FIELD_NUMBER: _ClassVar[int]
    READ_TABLE_FIELD_NUMBER: _ClassVar[int]
    DROP_TABLE_FIELD_NUMBER: _ClassVar[int]
    create_table: str
    write: PluginSampleRequest.Write
    read_table: str
    drop_table: str
    def __init__(self, create_table: _Optional[str] = ..., write: _Optional[_Union[PluginSampleRequest.Write, _Mapping]] = ..., read_table: _Optional[str] = ..., drop_table: _Optional[str] = ...) -> None: ...

class PluginSampleResponse(_message.Message):
    __slots__ = ("table", "ids")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    table: str
    ids: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, table: _Optional[str] = ..., ids: _Optional[_Iterable[int]] = ...) -> None: ...

class OpenSessionRequest(_message.Message):
    __slots__ = ("table", "context", "backend", "format", "lease", "run_key", "metadata", "queue", "inputs", "on_input_change", "sql", "dialect", "default_catalog", "default_schema", "dry_run", "mode", "request_id")
    class OnInputChange(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        ON_INPUT_CHANGE_UNSPECIFIED: _ClassVar[OpenSessionRequest.OnInputChange]
        ON_INPUT_CHANGE_MARK_STALE: _ClassVar[OpenSessionRequest.OnInputChange]
        ON_INPUT_CHANGE_REFUSE: _ClassVar[OpenSessionRequest.OnInputChange]
    ON_INPUT_CHANGE_UNSPECIFIED: OpenSessionRequest.OnInputChange
    ON_INPUT_CHANGE_MARK_STALE: OpenSessionRequest.OnInputChange
    ON_INPUT_CHANGE_REFUSE: OpenSessionRequest.OnInputChange
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TABLE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    BACKEND_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    RUN_KEY_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    ON_INPUT_CHANGE_FIELD_NUMBER: _ClassVar[int]
    SQL_FIELD_NUMBER: _ClassVar[int]
    DIALECT_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_CATALOG_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_SCHEMA_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    table: str
    context: _containers.ScalarMap[str, str]
    backend: str
    format: Format
    lease: _duration_pb2.Duration
    run_key: str
    metadata: _containers.ScalarMap[str, str]
    queue: bool
    inputs: _containers.RepeatedCompositeFieldContainer[SignalKey]
    on_input_change: OpenSessionRequest.OnInputChange
    sql: bytes
    dialect: str
    default_catalog: str
    default_schema: str
    dry_run: bool
    mode: WriteMode
    request_id: str
    def __init__(self, table: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ..., backend: _Optional[str] = ..., format: _Optional[_Union[Format, str]] = ..., lease: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., run_key: _Optional[str] = ..., metadata: _Optional[_Mapping[str, str]] = ..., queue: _Optional[bool] = ..., inputs: _Optional[_Iterable[_Union[SignalKey, _Mapping]]] = ..., on_input_change: _Optional[_Union[OpenSessionRequest.OnInputChange, str]] = ..., sql: _Optional[bytes] = ..., dialect: _Optional[str] = ..., default_catalog: _Optional[str] = ..., default_schema: _Optional[str] = ..., dry_run: _Optional[bool] = ..., mode: _Optional[_Union[WriteMode, str]] = ..., request_id: _Optional[str] = ...) -> None: ...

class AwaitTurnRequest(_message.Message):
    __slots__ = ("session_id", "timeout")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    timeout: _duration_pb2.Duration
    def __init__(self, session_id: _Optional[str] = ..., timeout: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class WriteRequest(_message.Message):
    __slots__ = ("start", "chunk", "progress", "completion", "part")
    class Start(_message.Message):
        __slots__ = ("session_id", "request_id")
        SESSION_ID_FIELD_NUMBER: _ClassVar[int]
        REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
        session_id: str
        request_id: str
        def __init__(self, session_id: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...
    class Progress(_message.Message):
        __slots__ = ()
        def __init__(self) -> None: ...
    class Completion(_message.Message):
        __slots__ = ("size_bytes", "sha256")
        SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
        SHA256_FIELD_NUMBER: _ClassVar[int]
        size_bytes: int
        sha256: str
        def __init__(self, size_bytes: _Optional[int] = ..., sha256: _Optional[str] = ...) -> None: ...
    START_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    COMPLETION_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    start: WriteRequest.Start
    chunk: bytes
    progress: WriteRequest.Progress
    completion: WriteRequest.Completion
    part: str
    def __init__(self, start: _Optional[_Union[WriteRequest.Start, _Mapping]] = ..., chunk: _Optional[bytes] = ..., progress: _Optional[_Union[WriteRequest.Progress, _Mapping]] = ..., completion: _Optional[_Union[WriteRequest.Completion, _Mapping]] = ..., part: _Optional[str] = ...) -> None: ...

class RenewSessionRequest(_message.Message):
    __slots__ = ("session_id", "lease")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    lease: _duration_pb2.Duration
    def __init__(self, session_id: _Optional[str] = ..., lease: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class AuditRequest(_message.Message):
    __slots__ = ("session_id", "checks", "reported", "on_failure", "unchecked", "read_options", "no_samples", "engine", "timeout", "context", "request_id")
    class OnFailure(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        ON_FAILURE_UNSPECIFIED: _ClassVar[AuditRequest.OnFailure]
        ON_FAILURE_STOP: _ClassVar[AuditRequest.OnFailure]
        ON_FAILURE_CONTINUE: _ClassVar[AuditRequest.OnFailure]
    ON_FAILURE_UNSPECIFIED: AuditRequest.OnFailure
    ON_FAILURE_STOP: AuditRequest.OnFailure
    ON_FAILURE_CONTINUE: AuditRequest.OnFailure
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    CHECKS_FIELD_NUMBER: _ClassVar[int]
    REPORTED_FIELD_NUMBER: _ClassVar[int]
    ON_FAILURE_FIELD_NUMBER: _ClassVar[int]
    UNCHECKED_FIELD_NUMBER: _ClassVar[int]
    READ_OPTIONS_FIELD_NUMBER: _ClassVar[int]
    NO_SAMPLES_FIELD_NUMBER: _ClassVar[int]
    ENGINE_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    checks: _containers.RepeatedCompositeFieldContainer[Check]
    reported: _containers.RepeatedCompositeFieldContainer[CheckResult]
    on_failure: AuditRequest.OnFailure
    unchecked: bool
    read_options: ReadOptions
    no_samples: bool
    engine: str
    timeout: _duration_pb2.Duration
    context: _containers.ScalarMap[str, str]
    request_id: str
    def __init__(self, session_id: _Optional[str] = ..., checks: _Optional[_Iterable[_Union[Check, _Mapping]]] = ..., reported: _Optional[_Iterable[_Union[CheckResult, _Mapping]]] = ..., on_failure: _Optional[_Union[AuditRequest.OnFailure, str]] = ..., unchecked: _Optional[bool] = ..., read_options: _Optional[_Union[ReadOptions, _Mapping]] = ..., no_samples: _Optional[bool] = ..., engine: _Optional[str] = ..., timeout: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., context: _Optional[_Mapping[str, str]] = ..., request_id: _Optional[str] = ...) -> None: ...

class AuditResponse(_message.Message):
    __slots__ = ("progress", "session")
    class Progress(_message.Message):
        __slots__ = ("fraction",)
        FRACTION_FIELD_NUMBER: _ClassVar[int]
        fraction: float
        def __init__(self, fraction: _Optional[float] = ...) -> None: ...
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    progress: AuditResponse.Progress
    session: Session
    def __init__(self, progress: _Optional[_Union[AuditResponse.Progress, _Mapping]] = ..., session: _Optional[_Union[Session, _Mapping]] = ...) -> None: ...

class ReadSealedRequest(_message.Message):
    __slots__ = ("session_id",)
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    def __init__(self, session_id: _Optional[str] = ...) -> None: ...

class ReadSealedResponse(_message.Message):
    __slots__ = ("chunk", "part")
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    chunk: bytes
    part: str
    def __init__(self, chunk: _Optional[bytes] = ..., part: _Optional[str] = ...) -> None: ...

class PublishRequest(_message.Message):
    __slots__ = ("session_id", "request_id")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    request_id: str
    def __init__(self, session_id: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class PublishGroupRequest(_message.Message):
    __slots__ = ("session_ids", "request_id")
    SESSION_IDS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    session_ids: _containers.RepeatedScalarFieldContainer[str]
    request_id: str
    def __init__(self, session_ids: _Optional[_Iterable[str]] = ..., request_id: _Optional[str] = ...) -> None: ...

class PublishGroupResponse(_message.Message):
    __slots__ = ("sessions",)
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    sessions: _containers.RepeatedCompositeFieldContainer[Session]
    def __init__(self, sessions: _Optional[_Iterable[_Union[Session, _Mapping]]] = ...) -> None: ...

class RollbackRequest(_message.Message):
    __slots__ = ("session_id", "write_failed", "details", "request_id")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    WRITE_FAILED_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    write_failed: bool
    details: str
    request_id: str
    def __init__(self, session_id: _Optional[str] = ..., write_failed: _Optional[bool] = ..., details: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class GetSessionRequest(_message.Message):
    __slots__ = ("session_id",)
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    def __init__(self, session_id: _Optional[str] = ...) -> None: ...

class ListSessionsRequest(_message.Message):
    __slots__ = ("table", "context", "live_only", "page_size", "page_token")
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TABLE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    LIVE_ONLY_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    table: str
    context: _containers.ScalarMap[str, str]
    live_only: bool
    page_size: int
    page_token: str
    def __init__(self, table: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ..., live_only: _Optional[bool] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListSessionsResponse(_message.Message):
    __slots__ = ("sessions", "next_page_token")
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    sessions: _containers.RepeatedCompositeFieldContainer[Session]
    next_page_token: str
    def __init__(self, sessions: _Optional[_Iterable[_Union[Session, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class PastAudit(_message.Message):
    __slots__ = ("session_id", "table", "context", "time", "report")
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    REPORT_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    table: str
    context: _containers.ScalarMap[str, str]
    time: _timestamp_pb2.Timestamp
    report: Report
    def __init__(self, session_id: _Optional[str] = ..., table: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., report: _Optional[_Union[Report, _Mapping]] = ...) -> None: ...

class ListAuditsRequest(_message.Message):
    __slots__ = ("table", "context", "page_size", "page_token")
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TABLE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    table: str
    context: _containers.ScalarMap[str, str]
    page_size: int
    page_token: str
    def __init__(self, table: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListAuditsResponse(_message.Message):
    __slots__ = ("audits", "next_page_token")
    AUDITS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    audits: _containers.RepeatedCompositeFieldContainer[PastAudit]
    next_page_token: str
    def __init__(self, audits: _Optional[_Iterable[_Union[PastAudit, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class GetSignalRequest(_message.Message):
    __slots__ = ("table", "context", "requirement")
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TABLE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    REQUIREMENT_FIELD_NUMBER: _ClassVar[int]
    table: str
    context: _containers.ScalarMap[str, str]
    requirement: Requirement
    def __init__(self, table: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ..., requirement: _Optional[_Union[Requirement, _Mapping]] = ...) -> None: ...

class BatchGetSignalsRequest(_message.Message):
    __slots__ = ("keys", "requirement")
    KEYS_FIELD_NUMBER: _ClassVar[int]
    REQUIREMENT_FIELD_NUMBER: _ClassVar[int]
    keys: _containers.RepeatedCompositeFieldContainer[SignalKey]
    requirement: Requirement
    def __init__(self, keys: _Optional[_Iterable[_Union[SignalKey, _Mapping]]] = ..., requirement: _Optional[_Union[Requirement, _Mapping]] = ...) -> None: ...

class BatchGetSignalsResponse(_message.Message):
    __slots__ = ("signals", "revision")
    SIGNALS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    signals: _containers.RepeatedCompositeFieldContainer[Signal]
    revision: int
    def __init__(self, signals: _Optional[_Iterable[_Union[Signal, _Mapping]]] = ..., revision: _Optional[int] = ...) -> None: ...

class ListSignalsRequest(_message.Message):
    __slots__ = ("table", "table_prefix", "context", "page_size", "page_token")
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TABLE_FIELD_NUMBER: _ClassVar[int]
    TABLE_PREFIX_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    table: str
    table_prefix: str
    context: _containers.ScalarMap[str, str]
    page_size: int
    page_token: str
    def __init__(self, table: _Optional[str] = ..., table_prefix: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListSignalsResponse(_message.Message):
    __slots__ = ("signals", "next_page_token")
    SIGNALS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    signals: _containers.RepeatedCompositeFieldContainer[Signal]
    next_page_token: str
    def __init__(self, signals: _Optional[_Iterable[_Union[Signal, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class EmitSignalRequest(_message.Message):
    __slots__ = ("table", "context", "degraded", "metadata", "request_id")
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TABLE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    DEGRADED_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    table: str
    context: _containers.ScalarMap[str, str]
    degraded: bool
    metadata: _containers.ScalarMap[str, str]
    request_id: str
    def __init__(self, table: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ..., degraded: _Optional[bool] = ..., metadata: _Optional[_Mapping[str, str]] = ..., request_id: _Optional[str] = ...) -> None: ...

class WithdrawSignalRequest(_message.Message):
    __slots__ = ("table", "context", "details", "request_id")
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TABLE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    table: str
    context: _containers.ScalarMap[str, str]
    details: str
    request_id: str
    def __init__(self, table: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ..., details: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class WaitRequest(_message.Message):
    __slots__ = ("keys", "requirement", "any", "timeout", "fail_fast", "grace")
    KEYS_FIELD_NUMBER: _ClassVar[int]
    REQUIREMENT_FIELD_NUMBER: _ClassVar[int]
    ANY_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    FAIL_FAST_FIELD_NUMBER: _ClassVar[int]
    GRACE_FIELD_NUMBER: _ClassVar[int]
    keys: _containers.RepeatedCompositeFieldContainer[SignalKey]
    requirement: Requirement
    any: bool
    timeout: _duration_pb2.Duration
    fail_fast: bool
    grace: _duration_pb2.Duration
    def __init__(self, keys: _Optional[_Iterable[_Union[SignalKey, _Mapping]]] = ..., requirement: _Optional[_Union[Requirement, _Mapping]] = ..., any: _Optional[bool] = ..., timeout: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., fail_fast: _Optional[bool] = ..., grace: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class WaitResponse(_message.Message):
    __slots__ = ("result", "signals", "revision")
    class Result(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        RESULT_UNSPECIFIED: _ClassVar[WaitResponse.Result]
        RESULT_READY: _ClassVar[WaitResponse.Result]
        RESULT_TIMED_OUT: _ClassVar[WaitResponse.Result]
        RESULT_FAILED: _ClassVar[WaitResponse.Result]
    RESULT_UNSPECIFIED: WaitResponse.Result
    RESULT_READY: WaitResponse.Result
    RESULT_TIMED_OUT: WaitResponse.Result
    RESULT_FAILED: WaitResponse.Result
    RESULT_FIELD_NUMBER: _ClassVar[int]
    SIGNALS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    result: WaitResponse.Result
    signals: _containers.RepeatedCompositeFieldContainer[Signal]
    revision: int
    def __init__(self, result: _Optional[_Union[WaitResponse.Result, str]] = ..., signals: _Optional[_Iterable[_Union[Signal, _Mapping]]] = ..., revision: _Optional[int] = ...) -> None: ...

class WatchRequest(_message.Message):
    __slots__ = ("after", "table_prefix")
    AFTER_FIELD_NUMBER: _ClassVar[int]
    TABLE_PREFIX_FIELD_NUMBER: _ClassVar[int]
    after: Cursor
    table_prefix: str
    def __init__(self, after: _Optional[_Union[Cursor, _Mapping]] = ..., table_prefix: _Optional[str] = ...) -> None: ...

class WatchResponse(_message.Message):
    __slots__ = ("cursor", "events")
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    cursor: Cursor
    events: _containers.RepeatedCompositeFieldContainer[Event]
    def __init__(self, cursor: _Optional[_Union[Cursor, _Mapping]] = ..., events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ...) -> None: ...

class Dependencies(_message.Message):
    __slots__ = ("dependencies",)
    DEPENDENCIES_FIELD_NUMBER: _ClassVar[int]
    dependencies: _containers.RepeatedCompositeFieldContainer[Dependency]
    def __init__(self, dependencies: _Optional[_Iterable[_Union[Dependency, _Mapping]]] = ...) -> None: ...

class AddDependenciesRequest(_message.Message):
    __slots__ = ("dependencies", "request_id")
    DEPENDENCIES_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    dependencies: _containers.RepeatedCompositeFieldContainer[Dependency]
    request_id: str
    def __init__(self, dependencies: _Optional[_Iterable[_Union[Dependency, _Mapping]]] = ..., request_id: _Optional[str] = ...) -> None: ...

class RemoveDependencyRequest(_message.Message):
    __slots__ = ("upstream", "downstream", "request_id")
    UPSTREAM_FIELD_NUMBER: _ClassVar[int]
    DOWNSTREAM_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    upstream: str
    downstream: str
    request_id: str
    def __init__(self, upstream: _Optional[str] = ..., downstream: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class ListDependenciesRequest(_message.Message):
    __slots__ = ("upstream", "downstream", "page_size", "page_token")
    UPSTREAM_FIELD_NUMBER: _ClassVar[int]
    DOWNSTREAM_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    upstream: str
    downstream: str
    page_size: int
    page_token: str
    def __init__(self, upstream: _Optional[str] = ..., downstream: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListDependenciesResponse(_message.Message):
    __slots__ = ("dependencies", "next_page_token")
    DEPENDENCIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    dependencies: _containers.RepeatedCompositeFieldContainer[Dependency]
    next_page_token: str
    def __init__(self, dependencies: _Optional[_Iterable[_Union[Dependency, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ExplainRequest(_message.Message):
    __slots__ = ("table", "context", "requirement")
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TABLE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    REQUIREMENT_FIELD_NUMBER: _ClassVar[int]
    table: str
    context: _containers.ScalarMap[str, str]
    requirement: Requirement
    def __init__(self, table: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ..., requirement: _Optional[_Union[Requirement, _Mapping]] = ...) -> None: ...

class ExplainResponse(_message.Message):
    __slots__ = ("steps",)
    class Step(_message.Message):
        __slots__ = ("signal", "depth", "root_cause")
        SIGNAL_FIELD_NUMBER: _ClassVar[int]
        DEPTH_FIELD_NUMBER: _ClassVar[int]
        ROOT_CAUSE_FIELD_NUMBER: _ClassVar[int]
        signal: Signal
        depth: int
        root_cause: bool
        def __init__(self, signal: _Optional[_Union[Signal, _Mapping]] = ..., depth: _Optional[int] = ..., root_cause: _Optional[bool] = ...) -> None: ...
    STEPS_FIELD_NUMBER: _ClassVar[int]
    steps: _containers.RepeatedCompositeFieldContainer[ExplainResponse.Step]
    def __init__(self, steps: _Optional[_Iterable[_Union[ExplainResponse.Step, _Mapping]]] = ...) -> None: ...
