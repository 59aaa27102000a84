#include "server/backends/postgres/database.h"

#include <libpq-fe.h>

#include <climits>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::backends::postgres {
namespace {

constexpr std::string_view kSqlStatePayload = "tollkeeper/sqlstate";
constexpr size_t kMaxIdle = 8;
constexpr size_t kMessageBytes = 500;

using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

std::string FirstLine(std::string_view text) {
  return Shortened(AsUtf8(text.substr(0, text.find('\n'))), kMessageBytes);
}

// Clients retry an outage, so whatever a retry cannot mend gets another reason.
v1::ErrorReason ReasonFor(std::string_view state) {
  if (state.starts_with("22") || state.starts_with("23")) return v1::INVALID_DATA;
  if (state == "42501") return v1::UNSUPPORTED;
  return state == "53100" ? v1::NO_SPACE : v1::BACKEND_UNAVAILABLE;
}

absl::StatusOr<Result> Checked(PGconn* connection, PGresult* owned) {
  Result result(owned, PQclear);
  const ExecStatusType outcome = PQresultStatus(owned);
  if (outcome == PGRES_COMMAND_OK || outcome == PGRES_TUPLES_OK) return result;

  const char* code = PQresultErrorField(owned, PG_DIAG_SQLSTATE);
  const char* message = PQresultErrorField(owned, PG_DIAG_MESSAGE_PRIMARY);
  const std::string_view state = code == nullptr ? "" : code;
  absl::Status status =
      Error(ReasonFor(state),
            "PostgreSQL: " + FirstLine(message != nullptr ? message : PQerrorMessage(connection)));
  status.SetPayload(kSqlStatePayload, absl::Cord(state));
  return status;
}

}  // namespace

std::string Literal(std::string_view text) {
  return absl::StrCat(text.contains('\\') ? "E'" : "'",
                      absl::StrReplaceAll(text, {{"'", "''"}, {"\\", "\\\\"}}), "'");
}

absl::StatusOr<std::vector<Row>> Transaction::Query(const std::string& sql, const Row& parameters) {
  std::vector<const char*> values;
  values.reserve(parameters.size());
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  ABSL_ASSIGN_OR_RETURN(
      const Result result,
      Checked(connection_, PQexecParams(connection_, sql.c_str(), static_cast<int>(values.size()),
                                        nullptr, values.data(), nullptr, nullptr, 0)));
  std::vector<Row> rows(PQntuples(result.get()));
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (int column = 0; column < PQnfields(result.get()); ++column) {
      rows[row].emplace_back(PQgetvalue(result.get(), row, column));
    }
  }
  return rows;
}

absl::StatusOr<std::string> Transaction::Value(const std::string& sql, const Row& parameters) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Row> rows, Query(sql, parameters));
  return rows.empty() ? "" : rows.front().front();
}

absl::Status Transaction::Run(const std::string& sql) {
  return Checked(connection_, PQexec(connection_, sql.c_str())).status();
}

bool IsDenied(const absl::Status& status) {
  const auto state = status.GetPayload(kSqlStatePayload);
  return state == "42501" || state == "25006";
}

bool IsLockTimeout(const absl::Status& status) {
  return status.GetPayload(kSqlStatePayload) == "55P03";
}

bool Database::IsPostgres(const settings::Section& connection) {
  const std::string url = connection.Has("url") ? connection.String("url").value_or("") : "";
  return url.starts_with("postgresql://") || url.starts_with("postgres://");
}

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const settings::Section& connection,
                                                         absl::Duration lock_timeout) {
  std::unique_ptr<Database> database(new Database);
  database->name_ = connection.name();
  ABSL_ASSIGN_OR_RETURN(database->url_, connection.String("url"));
  ABSL_ASSIGN_OR_RETURN(database->password_, connection.Secret("password"));

  // libpq's own complaint would repeat the URL, with any password in it.
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(database->url_.c_str(), nullptr), PQconninfoFree);
  if (!IsPostgres(connection) || options == nullptr) {
    return connection.Invalid("url", "must be a URL such as postgresql://role@host/database");
  }
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->keyword == std::string_view("user") && option->val != nullptr) {
      database->role_ = option->val;
    }
  }

  // All of it is local to the transaction, so a pooler may stand in between. The server ends the
  // transaction of a daemon that is paused, whose locks would otherwise keep recovery out. A policy
  // that hid rows would make a replace leave them, so it is an error instead.
  database->begin_ = absl::StrCat(
      "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = ",
      std::clamp<int64_t>(absl::ToInt64Milliseconds(lock_timeout), 1, INT_MAX),
      "; SET LOCAL idle_in_transaction_session_timeout = '10s'; SET LOCAL row_security = off;"
      " SET LOCAL datestyle = ISO; SELECT set_config('synchronous_commit', 'on', true)"
      " WHERE current_setting('synchronous_commit') = 'off'");
  return database;
}

absl::StatusOr<Database::Connection> Database::Connect() const {
  // The URL overrides what comes before it. An empty value sets nothing.
  const char* const keys[] = {
      "connect_timeout", "keepalives_idle", "tcp_user_timeout", "application_name",
      "dbname",          "password",        "client_encoding",  nullptr};
  const char* const values[] = {
      "10", "15", "60000", "tollkeeper", url_.c_str(), password_.c_str(), "UTF8", nullptr};
  Connection connection(PQconnectdbParams(keys, values, /*expand_dbname=*/1), PQfinish);
  if (PQstatus(connection.get()) != CONNECTION_OK) {
    return Error(v1::BACKEND_UNAVAILABLE,
                 absl::StrCat("cannot use the connection ", Quoted(name_), ": ",
                              FirstLine(PQerrorMessage(connection.get()))));
  }
  PQsetNoticeProcessor(connection.get(), [](void*, const char*) {}, nullptr);
  return connection;
}

absl::StatusOr<Database::Connection> Database::Begin() {
  std::unique_lock lock(mutex_);
  while (!idle_.empty()) {
    Connection connection = std::move(idle_.back());
    idle_.pop_back();
    lock.unlock();
    // The server may have closed it meanwhile.
    if (Transaction(connection.get()).Run(begin_).ok()) return connection;
    lock.lock();
  }
  lock.unlock();
  ABSL_ASSIGN_OR_RETURN(Connection connection, Connect());
  ABSL_RETURN_IF_ERROR(Transaction(connection.get()).Run(begin_));
  return connection;
}

absl::Status Database::Transact(absl::FunctionRef<absl::Status(Transaction&)> body) {
  ABSL_ASSIGN_OR_RETURN(Connection connection, Begin());
  Transaction transaction(connection.get());
  absl::Status status = body(transaction);
  // COMMIT reports no error when it rolls back a transaction that has failed.
  if (status.ok() && PQtransactionStatus(connection.get()) != PQTRANS_INTRANS) {
    status = Error(v1::INTERNAL, "a PostgreSQL transaction failed unnoticed");
  }
  status.Update(transaction.Run(status.ok() ? "COMMIT" : "ROLLBACK"));

  const std::scoped_lock lock(mutex_);
  if (PQtransactionStatus(connection.get()) == PQTRANS_IDLE && idle_.size() < kMaxIdle) {
    idle_.push_back(std::move(connection));
  }
  return status;
}

}  // namespace tollkeeper::backends::postgres
