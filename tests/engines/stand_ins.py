"""HTTP servers on loopback that stand in for engines."""

import itertools
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from engines.duckdb import DuckDbError

TOKEN = "a-test-token"
STATEMENTS = "/api/2.0/sql/statements"


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: str


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        request = Request(self.command, self.path, self.headers, body)
        self.server.requests.append(request)
        reply = self.server.script.pop(0) if self.server.script else self.server.answer(request)
        status, headers, content = reply if isinstance(reply, tuple) else (200, {}, reply)
        content = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """Gives the replies in `script` first. A reply is a body, or (status, headers, body)."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.requests = []
        self.script = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, request):
        return 404, {}, ""


def from_spark(sql):
    """Respells Spark's names and strings, so that SQL which is quoted wrongly for Spark fails."""

    def respell(match):
        quote, text = match[0][0], match[0][1:-1]
        if quote == "`":
            return '"' + text.replace("``", "`").replace('"', '""') + '"'
        text = re.sub(r"\\(.)", lambda m: {"n": "\n", "r": "\r"}.get(m[1], m[1]), text)
        return "'" + text.replace("'", "''") + "'"

    expanded = re.sub(r"\$\{\w+\}", "", sql)
    return re.sub(
        r"""`(``|[^`])*`|'(\\.|[^'\\])*'|"(\\.|[^"\\])*" """, respell, expanded, flags=re.X
    )


class Databricks(Server):
    """The Statement Execution API as published, with DuckDB for a warehouse.

    Every statement must be polled for, and every chunk has two rows.
    """

    def __init__(self, database):
        super().__init__()
        self.database = database
        database.sql("""
            CREATE MACRO regexp_like(text, pattern) AS regexp_matches(text, pattern);
            CREATE MACRO unix_micros(t) AS epoch_us(t);
            CREATE MACRO current_timezone() AS 'UTC'""")
        self.statements = {}
        self._ids = itertools.count()
        self._warehouse = ThreadPoolExecutor(1)

    def __exit__(self, *_):
        super().__exit__()
        self.database.interrupt()
        self._warehouse.shutdown(cancel_futures=True)

    def running(self):
        return sum(not statement.done() for statement in list(self.statements.values()))

    def answer(self, request):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {}, {"error_code": "UNAUTHENTICATED"}
        match request.method, request.path.removeprefix(STATEMENTS).split("/")[1:]:
            case "POST", []:
                return self._submit(json.loads(request.body))
            case "GET", [id]:
                return {"statement_id": id, **self._status(id)}
            case "GET", [id, "result", "chunks", index]:
                return self._chunk(id, int(index))
            case "POST", [id, "cancel"]:
                self.database.interrupt()
                return {}
        return super().answer(request)

    def _submit(self, body):
        if (body["warehouse_id"], body["disposition"]) != ("w1", "INLINE"):
            return 400, {}, {"error_code": "BAD_REQUEST"}
        id = f"s{next(self._ids)}"
        self.statements[id] = self._warehouse.submit(self._run, from_spark(body["statement"]))
        return {"statement_id": id, "status": {"state": "PENDING"}}

    def _run(self, sql):
        columns = [
            {"name": name, "type_text": type.replace("VARCHAR", "STRING")}
            for name, type, *_ in self.database.sql(f"DESCRIBE {sql}")
        ]
        return columns, self.database.sql(f"SELECT CAST(COLUMNS(*) AS VARCHAR) FROM ({sql})")

    def _status(self, id):
        if not self.statements[id].done():
            return {"status": {"state": "RUNNING"}}
        try:
            columns, rows = self.statements[id].result()
        except DuckDbError as failure:
            state = "22018" if str(failure).startswith("Conversion") else "42000"
            error = {"error_code": "BAD_REQUEST", "message": str(failure), "sql_state": state}
            return {"status": {"state": "FAILED", "error": error}}
        manifest = {"schema": {"columns": columns}, "total_row_count": len(rows)}
        return {
            "status": {"state": "SUCCEEDED"},
            "manifest": manifest,
            "result": self._chunk(id, 0),
        }

    def _chunk(self, id, index):
        rows = self.statements[id].result()[1][2 * index :]
        chunk = {"chunk_index": index, "data_array": rows[:2]} if rows else {}
        if rows[2:]:
            chunk["next_chunk_internal_link"] = f"{STATEMENTS}/{id}/result/chunks/{index + 1}"
        return chunk


class Delta(Databricks):
    """Adds time travel. Version N of the table T is the table T_vN."""

    def _run(self, sql):
        if match := re.fullmatch(r'DESCRIBE HISTORY "(\w+)" LIMIT 1', sql):
            tables = f"FROM duckdb_tables() WHERE starts_with(table_name, '{match[1]}_v')"
            if not self.database.sql(tables):
                if self.database.sql(f"FROM duckdb_views() WHERE view_name = '{match[1]}'"):
                    raise DuckDbError("[EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE] It is a view.")
                raise DuckDbError("[TABLE_OR_VIEW_NOT_FOUND] The table cannot be found.")
            version = "max(string_split(table_name, '_v')[-1]::BIGINT) AS version"
            sql = f"SELECT {version}, 'WRITE' AS operation {tables}"
        return super()._run(re.sub(r'" VERSION AS OF (\d+)', r'_v\1"', sql))
