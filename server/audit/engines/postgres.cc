// PostgreSQL. Each statement has a read-only transaction of its own, which is rolled back, so that
// whatever a caller's SQL sets is gone before the next check. One snapshot for the whole audit
// would show a table as empty if it were truncated and refilled between two statements.
#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <climits>
#include <functional>
#include <map>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "server/audit/duckdb/export.h"
#include "server/audit/engines/remote.h"
#include "server/core/error.h"

namespace tollkeeper::audit {
namespace {

using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

constexpr absl::Duration kConnectTime = absl::Seconds(10);
constexpr absl::Duration kCancelTime = absl::Seconds(2);
constexpr int kPollMilliseconds = 25;
constexpr Oid kNumeric = 1700;
// With these, rows that have not changed come in the same order and the same spelling.
constexpr std::string_view kExportSettings =
    "; SET LOCAL synchronize_seqscans = off; SET LOCAL max_parallel_workers_per_gather = 0"
    "; SET LOCAL bytea_output = hex; SET LOCAL IntervalStyle = iso_8601";

// False if nothing happened for a short while.
bool Await(int socket, short events) {
  pollfd watched{socket, events, 0};
  return poll(&watched, 1, kPollMilliseconds) > 0;
}

short EventsOf(PostgresPollingStatusType state) {
  return state == PGRES_POLLING_READING ? POLLIN : POLLOUT;
}

bool IsPending(PostgresPollingStatusType state) {
  return state != PGRES_POLLING_OK && state != PGRES_POLLING_FAILED;
}

// Built-in types have the same ids everywhere, and a domain is reported as its base type.
std::string_view BuiltInType(Oid id) {
  static const auto& names = *new std::map<Oid, std::string_view>{
      {16, "boolean"},       {20, "bigint"}, {21, "smallint"},    {23, "integer"},
      {25, "varchar"},       {700, "real"},  {701, "double"},     {1042, "char"},
      {1043, "varchar"},     {1082, "date"}, {1114, "timestamp"}, {1184, "timestamp"},
      {kNumeric, "decimal"}, {2950, "uuid"}};
  const auto found = names.find(id);
  return found == names.end() ? "" : found->second;
}

Field ColumnOf(const PGresult* result, int column) {
  Field field = FieldOf({PQfname(result, column)}, BuiltInType(PQftype(result, column)));
  if (PQftype(result, column) == kNumeric) {
    field.floating = true;
    // The modifier is 4 more than the precision and scale, the scale being the low 11 bits.
    const int modifier = PQfmod(result, column);
    if (modifier >= 4 && ((modifier - 4) & 0x7ff) == 0) field.type = v1::COLUMN_TYPE_INTEGER;
  }
  return field;
}

// Any other type stays in PostgreSQL's own text.
ExportedColumn ExportedColumnOf(const PGresult* result, int column) {
  static const auto& twins = *new std::map<Oid, std::string>{
      {16, "BOOLEAN"}, {17, "BLOB"},        {20, "BIGINT"},        {21, "SMALLINT"},
      {23, "INTEGER"}, {700, "FLOAT"},      {701, "DOUBLE"},       {1082, "DATE"},
      {1083, "TIME"},  {1114, "TIMESTAMP"}, {1184, "TIMESTAMPTZ"}, {2950, "UUID"}};
  ExportedColumn exported{PQfname(result, column)};
  if (const auto twin = twins.find(PQftype(result, column)); twin != twins.end()) {
    exported.type = twin->second;
  } else if (PQftype(result, column) == kNumeric) {
    const int modifier = PQfmod(result, column) - 4;
    const int digits = modifier >> 16;
    const int places = modifier & 0x7ff;
    exported.type = ExportedColumn::kAnyDecimal;
    if (digits > 0 && digits <= 38 && places <= digits) {
      absl::StrAppend(&exported.type, "(", digits, ", ", places, ")");
    }
  }
  return exported;
}

class Postgres : public RemoteConnection {
 public:
  struct Options {
    std::string name;
    std::string url;
    std::string password;
  };

  Postgres(const Options& options, const Workspace& workspace)
      : RemoteConnection(options.name, "postgresql", workspace),
        options_(options),
        workspace_(workspace) {}

  absl::Status Open() {
    // The URL overrides what comes before it. An empty value sets nothing.
    const char* const keys[] = {"keepalives_idle",
                                "tcp_user_timeout",
                                "application_name",
                                "dbname",
                                "password",
                                "client_encoding",
                                nullptr};
    const char* const values[] = {
        "15",   "60000", "tollkeeper-audit", options_.url.c_str(), options_.password.c_str(),
        "UTF8", nullptr};
    connection_.reset(PQconnectStartParams(keys, values, /*expand_dbname=*/1));
    if (PQstatus(handle()) == CONNECTION_BAD) return Lost();
    PQsetNoticeProcessor(handle(), [](void*, const char*) {}, nullptr);
    const absl::Time limit = absl::Now() + kConnectTime;
    for (auto state = PGRES_POLLING_WRITING; IsPending(state);) {
      ABSL_RETURN_IF_ERROR(control().Check());
      if (absl::Now() > limit) return Failure(v1::ENGINE_UNAVAILABLE, "the server does not answer");
      if (Await(PQsocket(handle()), EventsOf(state))) state = PQconnectPoll(handle());
    }
    if (PQstatus(handle()) != CONNECTION_OK || PQsetnonblocking(handle(), 1) != 0) return Lost();
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Field>> Describe(const std::string& select) override {
    if (select.contains('\0')) return Error(v1::INVALID_SQL, "SQL cannot hold a NUL character");
    ABSL_ASSIGN_OR_RETURN(
        const Result result, InTransaction(select, [&]() -> absl::StatusOr<Result> {
          ABSL_RETURN_IF_ERROR(
              Finish(PQsendPrepare(handle(), "", select.c_str(), 0, nullptr)).status());
          return Finish(PQsendDescribePrepared(handle(), ""));
        }));
    std::vector<Field> fields;
    for (int column = 0; column < PQnfields(result.get()); ++column) {
      Field& field = fields.emplace_back(ColumnOf(result.get(), column));
      if (field.type != v1::COLUMN_TYPE_OTHER) continue;
      // Enumerations, and string types from extensions.
      ABSL_ASSIGN_OR_RETURN(
          const std::vector<TextRow> textual,
          Query(absl::StrCat("SELECT 1 FROM pg_catalog.pg_type WHERE typcategory IN ('E', 'S')",
                             " AND oid = ", PQftype(result.get(), column))));
      if (!textual.empty()) field.type = v1::COLUMN_TYPE_TEXT;
    }
    return fields;
  }

  // The table of exactly that name, else the one in lower case, else the only one in any case.
  absl::StatusOr<std::string> TableName(const std::vector<std::string>& parts) override {
    const std::string_view columns[] = {"c.relname", "n.nspname", "current_database()"};
    const std::string whole = absl::StrJoin(parts, ".");
    const absl::Status missing =
        Error(v1::INVALID_SQL, absl::StrCat("the database has no table ", Quoted(whole)));
    if (parts.empty() || parts.size() > std::size(columns)) return missing;
    std::string sql =
        "SELECT n.nspname, c.relname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n"
        " ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')";
    if (parts.size() == 1) sql += " AND pg_catalog.pg_table_is_visible(c.oid)";
    for (size_t i = 0; i < parts.size(); ++i) {
      absl::StrAppend(&sql, " AND lower(CAST(", columns[i], " AS text) COLLATE \"C\") = ",
                      dialect().Text(absl::AsciiStrToLower(parts[parts.size() - 1 - i])));
    }
    ABSL_ASSIGN_OR_RETURN(const std::vector<TextRow> rows, Query(sql));
    if (rows.empty()) return missing;
    // The daemon ignores case, so the spelling at hand says nothing about which one was written.
    if (rows.size() == 1) {
      return absl::StrCat(dialect().Name(*rows[0][0]), ".", dialect().Name(*rows[0][1]));
    }
    return Error(v1::INVALID_SQL, absl::StrCat("more than one table is named ", Quoted(whole)));
  }

  // It is one statement, and so one snapshot.
  absl::Status Export(const std::string& select, const std::filesystem::path& file) override {
    std::unique_ptr<TextExport> rows;
    std::vector<std::optional<std::string_view>> values;
    const auto take = [&](const PGresult* result) -> absl::Status {
      if (rows == nullptr) {
        std::vector<ExportedColumn> columns(PQnfields(result));
        for (int i = 0; i < PQnfields(result); ++i) columns[i] = ExportedColumnOf(result, i);
        ABSL_ASSIGN_OR_RETURN(rows, TextExport::Open(std::move(columns), workspace_));
      }
      if (PQntuples(result) == 0) return absl::OkStatus();
      values.assign(PQnfields(result), std::nullopt);
      for (int i = 0; i < PQnfields(result); ++i) {
        if (PQgetisnull(result, 0, i) == 0) values[i] = PQgetvalue(result, 0, i);
      }
      return rows->Add(values);
    };
    ABSL_RETURN_IF_ERROR(control().Check());
    ABSL_RETURN_IF_ERROR(
        Finish(PQsendQuery(handle(), absl::StrCat(Begin(""), kExportSettings).c_str())).status());
    if (PQsendQueryParams(handle(), select.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0) ==
        0) {
      return Lost();
    }
    ABSL_RETURN_IF_ERROR(Finish(PQsetSingleRowMode(handle()), take).status());
    ABSL_RETURN_IF_ERROR(Finish(PQsendQuery(handle(), "ROLLBACK")).status());
    return rows->Finish(file);
  }

 private:
  PGconn* handle() const { return connection_.get(); }

  absl::Status Lost() const { return Failure(v1::ENGINE_UNAVAILABLE, PQerrorMessage(handle())); }

  absl::StatusOr<Answer> Run(const std::string& select) override {
    // Unlike the simple protocol, the extended one refuses a second statement.
    ABSL_ASSIGN_OR_RETURN(const Result result, InTransaction(select, [&] {
                            return Finish(PQsendQueryParams(handle(), select.c_str(), 0, nullptr,
                                                            nullptr, nullptr, nullptr, 0));
                          }));
    Answer answer;
    answer.rows.resize(PQntuples(result.get()));
    for (int column = 0; column < PQnfields(result.get()); ++column) {
      answer.fields.push_back(ColumnOf(result.get(), column));
      for (int row = 0; row < std::ssize(answer.rows); ++row) {
        std::optional<std::string>& value = answer.rows[row].emplace_back();
        if (PQgetisnull(result.get(), row, column) != 0) continue;
        value = PQgetvalue(result.get(), row, column);
      }
    }
    return answer;
  }

  // Every setting is local to the transaction, so a pooler may stand in between.
  std::string Begin(std::string_view select) const {
    std::string sql = "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY";
    for (const std::string& setting : grammar().set_up) {
      absl::StrAppend(&sql, "; ", absl::StrReplaceAll(setting, {{"SET ", "SET LOCAL "}}));
    }
    // In a search for repeated keys nearly every row is a group, and sorting them is over twice as
    // fast as the hashing that the planner prefers.
    if (select.contains(" HAVING count(*) > 1")) sql += "; SET LOCAL enable_hashagg = off";
    // The server ends the statement of a daemon that was killed, unless it has a lower limit.
    const int64_t limit = std::clamp<int64_t>(
        absl::ToInt64Milliseconds(control().deadline() - absl::Now() + kCancelTime), 1, INT_MAX);
    absl::StrAppend(&sql, "; SELECT set_config('statement_timeout', '", limit, "', true)",
                    " WHERE CAST(current_setting('statement_timeout') AS interval)",
                    " NOT BETWEEN '1 ms' AND '", limit, " ms'");
    return sql;
  }

  absl::StatusOr<Result> InTransaction(std::string_view select,
                                       absl::FunctionRef<absl::StatusOr<Result>()> statement) {
    ABSL_RETURN_IF_ERROR(control().Check());
    const absl::Status begun = Finish(PQsendQuery(handle(), Begin(select).c_str())).status();
    if (IsCheckError(begun)) return Failure(v1::ENGINE_UNAVAILABLE, begun.message());
    ABSL_RETURN_IF_ERROR(begun);
    absl::StatusOr<Result> result = statement();
    if (result.ok() || IsCheckError(result.status())) {
      ABSL_RETURN_IF_ERROR(Finish(PQsendQuery(handle(), "ROLLBACK")).status());
    }
    return result;
  }

  // Waits for what was sent, and gives its last result. `sent` is what PQsend...() returned.
  // `take` sees each result as it comes. An error of its own leaves the connection unusable.
  absl::StatusOr<Result> Finish(int sent,
                                const std::function<absl::Status(const PGresult*)>& take = {}) {
    if (sent == 0) return Lost();
    Result last(nullptr, PQclear);
    absl::Status failure;
    while (true) {
      const int unsent = PQflush(handle());
      if (unsent < 0) return Lost();
      if (unsent > 0 || PQisBusy(handle()) != 0) {
        if (absl::Status status = control().Check(); !status.ok()) {
          Cancel();
          return status;
        }
        Await(PQsocket(handle()), unsent > 0 ? POLLIN | POLLOUT : POLLIN);
        if (PQconsumeInput(handle()) == 0) return Lost();
        continue;
      }
      PGresult* next = PQgetResult(handle());
      if (next == nullptr) break;
      last.reset(next);
      failure.Update(StatusOf(next));
      if (!take || !failure.ok()) continue;
      if (absl::Status status = take(next); !status.ok()) {
        Cancel();
        return status;
      }
    }
    ABSL_RETURN_IF_ERROR(failure);
    if (last == nullptr) return Lost();
    return last;
  }

  absl::Status StatusOf(const PGresult* result) const {
    const ExecStatusType outcome = PQresultStatus(result);
    if (outcome == PGRES_COMMAND_OK || outcome == PGRES_TUPLES_OK || outcome == PGRES_SINGLE_TUPLE)
      return absl::OkStatus();
    const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char* message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (state == nullptr || message == nullptr) return Lost();
    v1::ErrorReason reason = ReasonOfState(state);
    // An error with a place in the text was found before any row was read.
    if (reason == v1::INVALID_DATA &&
        PQresultErrorField(result, PG_DIAG_STATEMENT_POSITION) != nullptr) {
      reason = v1::INVALID_SQL;
    }
    return Failure(reason, message);
  }

  // The server does not notice a closed connection while it computes.
  void Cancel() {
    const std::unique_ptr<PGcancelConn, void (*)(PGcancelConn*)> cancel(PQcancelCreate(handle()),
                                                                        PQcancelFinish);
    if (PQcancelStart(cancel.get()) == 0) return;
    const absl::Time limit = absl::Now() + kCancelTime;
    for (auto state = PGRES_POLLING_WRITING; IsPending(state) && absl::Now() < limit;) {
      if (Await(PQcancelSocket(cancel.get()), EventsOf(state))) state = PQcancelPoll(cancel.get());
    }
  }

  const Options& options_;
  const Workspace& workspace_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_{nullptr, PQfinish};
};

absl::StatusOr<std::unique_ptr<Engine>> MakePostgres(const settings::Section& section) {
  Postgres::Options options{section.name()};
  ABSL_ASSIGN_OR_RETURN(options.url, section.String("url"));
  ABSL_ASSIGN_OR_RETURN(options.password, section.Secret("password"));
  // libpq's own complaint would repeat the URL, with any password in it.
  PQconninfoOption* parsed = PQconninfoParse(options.url.c_str(), nullptr);
  if (parsed == nullptr) {
    return section.Invalid("url", "must be a URL such as postgresql://role@host/database");
  }
  PQconninfoFree(parsed);
  return std::make_unique<RemoteEngine<Postgres>>(std::move(options));
}

const EngineKind kPostgresql("postgresql", &MakePostgres);
const EngineKind kPostgres("postgres", &MakePostgres);

}  // namespace
}  // namespace tollkeeper::audit
