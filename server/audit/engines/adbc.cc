// Any ADBC driver, loaded when an audit first needs it.
#include <arrow-adbc/adbc.h>
#include <arrow-adbc/adbc_driver_manager.h>

#include <cerrno>
#include <cstring>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/audit/engines/arrow.h"
#include "server/audit/engines/remote.h"
#include "server/base/periodic.h"
#include "server/core/error.h"

namespace tollkeeper::audit {
namespace {

constexpr absl::Duration kWatchPause = absl::Milliseconds(25);
// Never from the working folder.
constexpr AdbcLoadFlags kSearched =
    ADBC_LOAD_FLAG_SEARCH_ENV | ADBC_LOAD_FLAG_SEARCH_USER | ADBC_LOAD_FLAG_SEARCH_SYSTEM;

// One of the C structs that carry their own `release`.
template <typename T>
struct Released : T {
  Released() : T{} {}
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
  ~Released() {
    if (this->release != nullptr) this->release(this);
  }
};

// Calls go through the driver's own table, since DuckDB's library exports the driver manager's
// Adbc...() functions too.
class Adbc : public RemoteConnection {
 public:
  struct Options {
    std::string name;
    std::string dialect;
    std::string driver;
    std::string entrypoint;
    std::vector<std::pair<std::string, std::string>> database;
  };

  Adbc(const Options& options, const Workspace& workspace)
      : RemoteConnection(options.name, options.dialect, workspace), options_(options) {}
  Adbc(const Adbc&) = delete;
  Adbc& operator=(const Adbc&) = delete;

  ~Adbc() override {
    Released<AdbcError> error;
    if (connection_.private_data != nullptr) driver_.ConnectionRelease(&connection_, &error);
    if (database_.private_data != nullptr) driver_.DatabaseRelease(&database_, &error);
    if (driver_.release != nullptr) driver_.release(&driver_, &error);
  }

  absl::Status Open() {
    ABSL_RETURN_IF_ERROR(Load());
    const absl::Status status = Connect();
    return IsCheckError(status) ? Failure(v1::ENGINE_UNAVAILABLE, status.message()) : status;
  }

 private:
  absl::Status Load() {
    Released<AdbcError> error;
    const char* entrypoint = options_.entrypoint.empty() ? nullptr : options_.entrypoint.c_str();
    if (AdbcFindLoadDriver(options_.driver.c_str(), entrypoint, ADBC_VERSION_1_1_0, kSearched,
                           nullptr, &driver_, &error) == ADBC_STATUS_OK) {
      return absl::OkStatus();
    }
    driver_ = {};
    return Failure(
        v1::ENGINE_UNAVAILABLE,
        absl::StrCat("the ADBC driver ", Quoted(options_.driver),
                     " is not installed where the daemon runs, or has another entrypoint"),
        "install its library, such as conda-forge's libadbc-driver-snowflake, -bigquery "
        "or -flightsql, and give its path in the url: adbc:///PATH/libadbc_driver_NAME.so");
  }

  absl::Status Connect() {
    ABSL_RETURN_IF_ERROR(Call(driver_.DatabaseNew, &database_));
    for (const auto& [key, value] : options_.database) {
      // The driver's own message may repeat the value, which may be a secret.
      if (!Call(driver_.DatabaseSetOption, &database_, key.c_str(), value.c_str()).ok()) {
        return Failure(v1::ENGINE_UNAVAILABLE, "the driver refuses the option " + Quoted(key));
      }
    }
    ABSL_RETURN_IF_ERROR(Call(driver_.DatabaseInit, &database_));
    ABSL_RETURN_IF_ERROR(Call(driver_.ConnectionNew, &connection_));
    ABSL_RETURN_IF_ERROR(Call(driver_.ConnectionInit, &connection_, &database_));
    // Few drivers offer it. Without it, the guard and the role stand alone.
    Call(driver_.ConnectionSetOption, &connection_, ADBC_CONNECTION_OPTION_READ_ONLY,
         ADBC_OPTION_VALUE_ENABLED)
        .IgnoreError();
    for (const std::string& sql : grammar().set_up) ABSL_RETURN_IF_ERROR(Execute(sql, nullptr));
    return absl::OkStatus();
  }

  template <typename Function, typename... Arguments>
  absl::Status Call(Function function, Arguments... arguments) const {
    Released<AdbcError> error;
    const AdbcStatusCode code = function(arguments..., &error);
    if (code == ADBC_STATUS_OK) return absl::OkStatus();
    const std::string_view state(error.sqlstate, strnlen(error.sqlstate, sizeof(error.sqlstate)));
    const bool outage = code == ADBC_STATUS_IO || code == ADBC_STATUS_CANCELLED ||
                        code == ADBC_STATUS_TIMEOUT || code == ADBC_STATUS_UNAUTHENTICATED;
    v1::ErrorReason reason = outage ? v1::ENGINE_UNAVAILABLE : v1::INVALID_DATA;
    // Class HY only says that something went wrong.
    if (state.size() == sizeof(error.sqlstate) && !state.starts_with("HY")) {
      reason = ReasonOfState(state);
    }
    return Failure(reason, error.message != nullptr ? error.message : AdbcStatusCodeMessage(code));
  }

  absl::StatusOr<Answer> Run(const std::string& select) override {
    if (options_.dialect == "postgresql") {
      // An earlier check may have changed these, through set_config().
      for (const std::string& sql : grammar().set_up) ABSL_RETURN_IF_ERROR(Execute(sql, nullptr));
    }
    Answer answer;
    const absl::Status status = Execute(select, &answer);
    if (status.ok()) return answer;
    // Drivers class their errors loosely. The check is to blame only if the engine still answers.
    if (IsCheckError(status) && !Execute("SELECT 1", &answer).ok()) {
      return Failure(v1::ENGINE_UNAVAILABLE, status.message());
    }
    return status;
  }

  // With no `answer`, the statement returns no rows.
  absl::Status Execute(const std::string& sql, Answer* answer) {
    AdbcStatement statement{};
    ABSL_RETURN_IF_ERROR(Call(driver_.StatementNew, &connection_, &statement));
    const absl::Cleanup release = [&] { Call(driver_.StatementRelease, &statement).IgnoreError(); };
    ABSL_RETURN_IF_ERROR(Call(driver_.StatementSetSqlQuery, &statement, sql.c_str()));
    Released<ArrowArrayStream> stream;
    // A cancellation that comes before the query starts is lost, so it is sent again and again.
    const std::jthread watchdog = Periodically(kWatchPause, [&] {
      if (!control().Check().ok()) Call(driver_.StatementCancel, &statement).IgnoreError();
    });
    ABSL_RETURN_IF_ERROR(
        Call(driver_.StatementExecuteQuery, &statement, answer ? &stream : nullptr, nullptr));
    if (answer != nullptr) {
      ABSL_RETURN_IF_ERROR(Read(stream, *answer));
    }
    // A driver may end a cancelled stream as if it were whole.
    return control().Check();
  }

  absl::Status Read(ArrowArrayStream& stream, Answer& answer) const {
    const auto checked = [&](int code) {
      if (code == 0) return absl::OkStatus();
      const char* message = stream.get_last_error(&stream);
      const bool outage = code == EIO || code == ETIMEDOUT || code == ECANCELED || code == ENOMEM;
      return Failure(outage ? v1::ENGINE_UNAVAILABLE : v1::INVALID_DATA,
                     message != nullptr ? message : "the driver gave no reason");
    };
    Released<ArrowSchema> schema;
    ABSL_RETURN_IF_ERROR(checked(stream.get_schema(&stream, &schema)));
    answer = {FieldsOf(schema)};
    while (true) {
      Released<ArrowArray> batch;
      ABSL_RETURN_IF_ERROR(checked(stream.get_next(&stream, &batch)));
      if (batch.release == nullptr) return absl::OkStatus();
      if (answer.rows.size() + batch.length > kMostRows || batch.n_children != schema.n_children) {
        return Failure(v1::ENGINE_UNAVAILABLE, "the driver sent other rows than were asked for");
      }
      AppendRows(schema, batch, answer.rows);
    }
  }

  const Options& options_;
  AdbcDriver driver_{};
  AdbcDatabase database_{};
  AdbcConnection connection_{};
};

absl::StatusOr<std::unique_ptr<Engine>> MakeAdbc(const settings::Section& section) {
  Adbc::Options options{section.name()};
  ABSL_ASSIGN_OR_RETURN(const std::string url, section.String("url"));
  options.driver = url.substr(url.find("://") + 3);
  if (options.driver.empty()) {
    return section.Invalid("url", "must name a driver, as adbc://NAME or adbc:///PATH does");
  }
  if (!section.Has("dialect")) {
    return section.Invalid("dialect",
                           "must be one of " + absl::StrJoin(RemoteDialect::Known(), ", "));
  }
  ABSL_ASSIGN_OR_RETURN(options.dialect, section.Choice("dialect", RemoteDialect::Known()));
  ABSL_ASSIGN_OR_RETURN(options.entrypoint, section.String("entrypoint", ""));
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> pairs, section.Strings("options"));
  for (const std::string& pair : pairs) {
    if (!pair.contains('=')) return section.Invalid("options", "must each be KEY=VALUE");
    const std::pair<std::string, std::string> option =
        absl::StrSplit(pair, absl::MaxSplits('=', 1));
    options.database.push_back(option);
  }
  ABSL_ASSIGN_OR_RETURN(const std::string password, section.Secret("password"));
  ABSL_ASSIGN_OR_RETURN(const std::string key, section.String("credential_option", "password"));
  if (!password.empty()) options.database.emplace_back(key, password);
  // This driver runs inside the daemon, whose files a caller's SQL could otherwise read.
  if (options.dialect == "duckdb" && (options.driver + options.entrypoint).contains("duckdb")) {
    options.database.emplace_back("access_mode", "read_only");
    options.database.emplace_back("enable_external_access", "false");
    options.database.emplace_back("autoinstall_known_extensions", "false");
  }
  return std::make_unique<RemoteEngine<Adbc>>(std::move(options));
}

const EngineKind kAdbc("adbc", &MakeAdbc);

}  // namespace
}  // namespace tollkeeper::audit
