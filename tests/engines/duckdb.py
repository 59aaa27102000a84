"""The toolchain's DuckDB library, which comes with no Python package and no program."""

import ctypes
import sys
from ctypes import byref, c_char_p, c_uint64, c_void_p, string_at
from pathlib import Path

LIBRARY = Path(sys.prefix) / "lib/libduckdb.so"
api = ctypes.CDLL(str(LIBRARY))
api.duckdb_result_error.restype = c_char_p
api.duckdb_value_varchar.restype = c_void_p


class DuckDbError(Exception):
    pass


class DuckDb:
    """Use it in a `with` block. With no path, it is in memory."""

    def __init__(self, path=""):
        self._database, self._connection = c_void_p(), c_void_p()
        assert api.duckdb_open(str(path).encode(), byref(self._database)) == 0
        assert api.duckdb_connect(self._database, byref(self._connection)) == 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        api.duckdb_disconnect(byref(self._connection))
        api.duckdb_close(byref(self._database))

    def interrupt(self):
        api.duckdb_interrupt(self._connection)

    def sql(self, statement):
        """Its rows, as lists of text and None."""
        result = (c_uint64 * 6)()
        try:
            if api.duckdb_query(self._connection, statement.encode(), result):
                raise DuckDbError(api.duckdb_result_error(result).decode())
            columns = range(api.duckdb_column_count(result))
            rows = range(api.duckdb_row_count(result))
            return [[self._text(result, column, row) for column in columns] for row in rows]
        finally:
            api.duckdb_destroy_result(result)

    @staticmethod
    def _text(result, column, row):
        pointer = api.duckdb_value_varchar(result, c_uint64(column), c_uint64(row))
        text = string_at(pointer).decode() if pointer else None
        api.duckdb_free(c_void_p(pointer))
        return text
