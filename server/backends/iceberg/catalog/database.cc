#include "server/backends/iceberg/catalog/database.h"

#include <libpq-fe.h>
#include <sqlite3.h>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::backends::iceberg {
namespace {

constexpr int kBusyMilliseconds = 30'000;

absl::Status Failure(std::string_view cause) {
  return Error(v1::BACKEND_UNAVAILABLE, absl::StrCat("the Iceberg catalog's database failed: ",
                                                     AsUtf8(absl::StripAsciiWhitespace(cause))));
}

class Sqlite : public Connection {
 public:
  ~Sqlite() override { sqlite3_close(handle_); }

  absl::Status Connect(const std::string& file) {
    if (sqlite3_open_v2(file.c_str(), &handle_, SQLITE_OPEN_READWRITE, nullptr) != SQLITE_OK) {
      return Failure(absl::StrCat(sqlite3_errmsg(handle_), " ", file));
    }
    sqlite3_busy_timeout(handle_, kBusyMilliseconds);
    return absl::OkStatus();
  }

  absl::StatusOr<Result> Run(const char* sql, const std::vector<std::string>& parameters) override {
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(handle_, sql, -1, &statement, nullptr) != SQLITE_OK) {
      return Failure(sqlite3_errmsg(handle_));
    }
    const absl::Cleanup finalize = [statement] { sqlite3_finalize(statement); };
    for (int i = 0; i < std::ssize(parameters); ++i) {
      sqlite3_bind_text(statement, i + 1, parameters[i].c_str(), -1, SQLITE_STATIC);
    }
    Result result;
    int code = SQLITE_OK;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
      auto& row = result.rows.emplace_back();
      for (int i = 0; i < sqlite3_column_count(statement); ++i) {
        const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, i));
        row[sqlite3_column_name(statement, i)] = text == nullptr ? "" : text;
      }
    }
    if (code != SQLITE_DONE) return Failure(sqlite3_errmsg(handle_));
    result.changed = sqlite3_changes(handle_);
    return result;
  }

 private:
  sqlite3* handle_ = nullptr;
};

class Postgres : public Connection {
 public:
  ~Postgres() override { PQfinish(handle_); }

  absl::Status Connect(const Database& database) {
    // libpq quotes a URL that it cannot parse, password and all.
    PQconninfoOption* parsed = PQconninfoParse(database.location.c_str(), nullptr);
    if (parsed == nullptr) return Failure("its URL is malformed");
    PQconninfoFree(parsed);
    // What the URL says overrides what stands before it.
    const char* keys[] = {"connect_timeout", "tcp_user_timeout", "client_encoding",
                          "dbname",          "password",         nullptr};
    const char* values[] = {
        "10", "30000", "UTF8", database.location.c_str(), database.password.c_str(), nullptr};
    handle_ = PQconnectdbParams(keys, values, /*expand_dbname=*/1);
    return PQstatus(handle_) == CONNECTION_OK ? absl::OkStatus() : Failure(PQerrorMessage(handle_));
  }

  absl::Status Begin() override {
    ABSL_RETURN_IF_ERROR(Connection::Begin());
    return Run("SET LOCAL idle_in_transaction_session_timeout = '5s'", {}).status();
  }

  absl::StatusOr<Result> Run(const char* sql, const std::vector<std::string>& parameters) override {
    std::vector<const char*> values;
    values.reserve(parameters.size());
    for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
    const std::unique_ptr<PGresult, decltype(&PQclear)> reply(
        PQexecParams(handle_, sql, std::ssize(values), nullptr, values.data(), nullptr, nullptr, 0),
        &PQclear);
    const ExecStatusType status = PQresultStatus(reply.get());
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
      return Failure(PQerrorMessage(handle_));
    }
    Result result;
    for (int i = 0; i < PQntuples(reply.get()); ++i) {
      auto& row = result.rows.emplace_back();
      for (int column = 0; column < PQnfields(reply.get()); ++column) {
        row[PQfname(reply.get(), column)] = PQgetvalue(reply.get(), i, column);
      }
    }
    if (!absl::SimpleAtoi(PQcmdTuples(reply.get()), &result.changed)) result.changed = 0;
    return result;
  }

 private:
  PGconn* handle_ = nullptr;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(const Database& database) {
  if (database.location.starts_with('/')) {
    auto sqlite = std::make_unique<Sqlite>();
    ABSL_RETURN_IF_ERROR(sqlite->Connect(database.location));
    return sqlite;
  }
  auto postgres = std::make_unique<Postgres>();
  ABSL_RETURN_IF_ERROR(postgres->Connect(database));
  return postgres;
}

}  // namespace tollkeeper::backends::iceberg
