#include <pqxx/pqxx>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "server/base/periodic.h"
#include "server/core/error.h"
#include "server/core/text.h"
#include "server/store/driver.h"
#include "server/store/migrations.h"

namespace tollkeeper::store {
namespace {

// The lock puts all writers in one order, which makes revisions gap-free. A daemon that is paused
// while it holds it is cut off by the time-out. Each later statement sees the last commit whole.
constexpr std::string_view kBeginWrite =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s';"
    "SET LOCAL lock_timeout = '20s'; SELECT pg_advisory_xact_lock(7433, 7434);";
constexpr std::string_view kBeginRead = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;";
constexpr std::string_view kSelectTime =
    "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint";

// Defaults that notice a dead peer in seconds. They come first, so that the URL's own win.
constexpr std::string_view kUrlDefaults =
    "connect_timeout=5&keepalives_idle=5&keepalives_interval=2&keepalives_count=3"
    "&tcp_user_timeout=15000&fallback_application_name=tollkeeperd&client_encoding=UTF8";

constexpr absl::Duration kPollInterval = absl::Seconds(1);

// Where libpqxx's exceptions stop.
template <typename Function>
auto Guarded(Function function) -> decltype(function()) {
  try {
    return function();
  } catch (const std::exception& error) {
    const bool full = dynamic_cast<const pqxx::disk_full*>(&error) != nullptr;
    std::string cause = AsUtf8(error.what());
    // libpq quotes a URL that it cannot parse, password and all.
    if (absl::StrContains(cause, "://") || absl::StrContains(cause, "percent-encoded")) {
      cause = "its URL is malformed";
    }
    absl::RemoveExtraAsciiWhitespace(&cause);
    return Error(full ? v1::NO_SPACE : v1::STORE_UNAVAILABLE,
                 absl::StrCat("cannot use the PostgreSQL store: ", cause));
  }
}

// The text of a bytea[], built an item at a time.
class ByteaArray {
 public:
  void Add(std::string_view bytes) {
    absl::StrAppend(&items_, items_.empty() ? "" : ",", R"(\\x)", absl::BytesToHexString(bytes));
  }
  bool empty() const { return items_.empty(); }
  std::string Text() const { return absl::StrCat("{", items_, "}"); }

 private:
  std::string items_;
};

std::string Bytea(std::string_view bytes) { return "\\x" + absl::BytesToHexString(bytes); }

std::vector<Row> RowsOf(const pqxx::result& result) {
  std::vector<Row> rows;
  for (const auto row : result) {
    auto& [key, value] = rows.emplace_back();
    if (!absl::HexStringToBytes(row[0].view(), &key) ||
        !absl::HexStringToBytes(row[1].view(), &value)) {
      throw std::runtime_error("a record is not hexadecimal");
    }
  }
  return rows;
}

// Transactions are begun and ended by hand, to send several statements in one round trip.
class PostgresConnection : public Connection {
 public:
  explicit PostgresConnection(const std::string& url) : connection_(url), session_(connection_) {
    // Nothing is acknowledged before it is durable, whatever the server's default. Plans made while
    // the table was small must not scan it once it is large.
    session_.exec(
        "SELECT set_config('synchronous_commit', 'on', false)"
        " WHERE current_setting('synchronous_commit') = 'off'; SET enable_seqscan = off");
  }

  absl::Status Migrate() {
    session_.exec(absl::StrCat(kBeginWrite, kCreateSchemaTable));
    ABSL_ASSIGN_OR_RETURN(
        const std::string script,
        MigrationScript(session_.query_value<int64_t>(kSelectSchemaVersion), &Migration::postgres));
    session_.exec(script + "COMMIT");
    return absl::OkStatus();
  }

  void Prepare() {
    constexpr std::string_view kSelect =
        "SELECT encode(key, 'hex'), encode(value, 'hex') FROM tollkeeper_records WHERE ";
    connection_.prepare("get", absl::StrCat(kSelect, "key = ANY ($1::bytea[])"));
    connection_.prepare("scan",
                        absl::StrCat(kSelect, "key >= $1 AND key < $2 ORDER BY key LIMIT $3"));
    connection_.prepare(
        "write",
        "WITH gone AS (DELETE FROM tollkeeper_records WHERE key = ANY ($3::bytea[]))"
        " INSERT INTO tollkeeper_records SELECT * FROM unnest($1::bytea[], $2::bytea[])"
        " ON CONFLICT (key) DO UPDATE SET value = excluded.value");
  }

  absl::StatusOr<absl::Time> BeginRead() override { return Begin(kBeginRead); }
  absl::StatusOr<absl::Time> BeginWrite() override { return Begin(kBeginWrite); }

  absl::StatusOr<std::vector<Row>> Get(std::span<const std::string> keys) override {
    ByteaArray array;
    for (const std::string& key : keys) array.Add(key);
    return Select("get", pqxx::params{array.Text()});
  }

  absl::StatusOr<std::vector<Row>> Scan(std::string_view from, std::string_view to,
                                        int limit) override {
    return Select("scan", pqxx::params{Bytea(from), Bytea(to), limit});
  }

  absl::Status Commit(const Writes& writes) override {
    ByteaArray keys;
    ByteaArray values;
    ByteaArray deleted;
    for (const auto& [key, value] : writes) {
      (value ? keys : deleted).Add(key);
      if (value) values.Add(*value);
    }
    return Guarded([&] {
      if (!writes.empty()) {
        session_.exec(pqxx::prepped{"write"},
                      pqxx::params{keys.Text(), values.Text(), deleted.Text()});
      }
      // NOTIFY serialises commits, but these are serial already, and each carries many changes.
      session_.exec(writes.empty() ? "COMMIT" : "NOTIFY tollkeeper; COMMIT");
      return absl::OkStatus();
    });
  }

 private:
  absl::StatusOr<absl::Time> Begin(std::string_view begin) {
    return Guarded([&]() -> absl::StatusOr<absl::Time> {
      return absl::FromUnixMicros(session_.query_value<int64_t>(absl::StrCat(begin, kSelectTime)));
    });
  }

  absl::StatusOr<std::vector<Row>> Select(const char* name, const pqxx::params& params) {
    return Guarded([&]() -> absl::StatusOr<std::vector<Row>> {
      return RowsOf(session_.exec(pqxx::prepped{name}, params));
    });
  }

  pqxx::connection connection_;
  pqxx::nontransaction session_;
};

class PostgresDriver : public Driver {
 public:
  explicit PostgresDriver(std::string url) : url_(std::move(url)) {}

  absl::StatusOr<std::unique_ptr<Connection>> Connect() override {
    return Guarded([&]() -> absl::StatusOr<std::unique_ptr<Connection>> {
      auto connection = std::make_unique<PostgresConnection>(url_);
      connection->Prepare();
      return connection;
    });
  }

  bool shared() const override { return true; }

  void Listen(const std::function<void()>& hint, const std::stop_token& stop) override {
    do {
      hint();
      Guarded([&] {
        pqxx::connection connection(url_);
        connection.listen("tollkeeper", [](const pqxx::notification&) {});
        // Notifications are not replayed, and a pooler may drop them, so it also polls.
        absl::Time next_poll = absl::InfinitePast();
        while (!stop.stop_requested()) {
          if (connection.await_notification(0, 100'000) > 0 || absl::Now() >= next_poll) {
            hint();
            next_poll = absl::Now() + kPollInterval;
          }
        }
        return absl::OkStatus();
      }).IgnoreError();
    } while (SleepFor(kPollInterval / 4, stop));
  }

 private:
  std::string url_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Driver>> OpenPostgres(const std::string& url,
                                                     const std::string& password) {
  const size_t query = url.find('?');
  std::string full = absl::StrCat(url.substr(0, query), "?", kUrlDefaults);
  if (query != std::string::npos) absl::StrAppend(&full, "&", url.substr(query + 1));
  if (!password.empty()) absl::StrAppend(&full, "&password=");
  for (const char byte : password) {
    absl::StrAppend(&full, "%", absl::Hex(static_cast<unsigned char>(byte), absl::kZeroPad2));
  }
  ABSL_RETURN_IF_ERROR(Guarded([&] { return PostgresConnection(full).Migrate(); }));
  return std::make_unique<PostgresDriver>(std::move(full));
}

}  // namespace tollkeeper::store
