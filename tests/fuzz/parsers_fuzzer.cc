// The daemon's smaller parsers, in one program. $FUZZ_TARGET chooses among them.
//
// No input may crash one, or make it say anything that is not UTF-8, which Protobuf would refuse.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/log/check.h"
#include "absl/log/globals.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/access/caller.h"
#include "server/archive/records.h"
#include "server/audit/auditor.h"
#include "server/audit/caller_sql.h"
#include "server/audit/engines/guard.h"
#include "server/audit/expression.h"
#include "server/audit/formats.h"
#include "server/backends/iceberg/format/table.h"
#include "server/base/address.h"
#include "server/contracts/parse.h"
#include "server/core/error.h"
#include "server/core/names.h"
#include "server/core/text.h"
#include "server/http/client.h"
#include "server/http/url.h"
#include "server/objects/address.h"
#include "server/settings/settings.h"

namespace tollkeeper {
namespace {

// What the engine's server will answer, in turn.
std::deque<std::string> engine_replies;

void CheckStatus(const absl::Status& status) {
  CHECK(IsUtf8(status.message())) << status;
  CHECK(!absl::IsInternal(status)) << status;
}

template <typename T>
bool Accepted(const absl::StatusOr<T>& result) {
  CheckStatus(result.status());
  return result.ok();
}

struct Scratch {
  Scratch() {
    std::string folder = std::filesystem::temp_directory_path() / "tollkeeper-fuzz-XXXXXX";
    CHECK(mkdtemp(folder.data()) != nullptr);
    workspace.scratch = folder;
  }
  ~Scratch() { std::filesystem::remove_all(workspace.scratch); }

  audit::Control control;
  audit::Workspace workspace{.control = control};
};

// Opening a database takes far longer than any one input.
struct Embedded : Scratch {
  std::unique_ptr<audit::DuckDb> database = audit::DuckDb::Open({}, workspace).value();
};

// A manifest, a dbt file or an ODCS file. What it yields must be fit to store and to run.
void Contract(std::string_view text) {
  const auto parsed = contracts::Parse(text, "file", {{"NAME", "value"}});
  if (!Accepted(parsed)) return;
  for (const v1::Contract& contract : parsed->contracts) {
    CHECK_OK(ValidateTable(contract.table()));
    CHECK(v1::Contract().ParseFromString(contract.SerializeAsString()));
    for (const v1::Check& check : contract.checks()) CHECK_OK(audit::Validate(check));
  }
}

void Check(std::string_view bytes) {
  v1::Check check;
  if (!check.ParseFromString(bytes)) return;
  const absl::Status valid = audit::Validate(check);
  CheckStatus(valid);
  if (!valid.ok() || !check.has_expression()) return;
  const v1::Expression& expression = check.expression();
  CHECK(IsUtf8(audit::Spelling(expression)));
  const audit::DuckDbDialect dialect;
  const auto sql = audit::ConditionSql(expression, dialect, [&](std::string_view name, auto) {
    return audit::Operand{dialect.Name(name),
                          v1::ColumnType(name.size() % v1::ColumnType_ARRAYSIZE)};
  });
  // No name or literal gets out of its quotes.
  if (Accepted(sql) && !sql->contains('\0')) {
    CHECK_OK(audit::Guard(absl::StrCat("SELECT ", *sql), audit::Lexing::kStandard).status());
  }
}

// A caller's SQL is parsed, and never run.
void Sql(std::string_view bytes) {
  static Embedded embedded;
  const std::string sql = AsUtf8(bytes);
  using enum audit::Lexing;
  for (const auto lexing : {kStandard, kPostgres, kOther}) {
    Accepted(audit::Guard(audit::Substitute(sql).text, lexing));
  }
  Accepted(audit::VetQuery(*embedded.database, sql));
  Accepted(audit::VetCondition(*embedded.database, sql));
}

// In any encoding, and compressed or not.
void JsonLines(std::string_view bytes) {
  static Embedded embedded;
  const std::filesystem::path& folder = embedded.workspace.scratch;
  for (const auto& old : std::filesystem::directory_iterator(folder)) remove_all(old.path());
  std::ofstream(folder / "input", std::ios::binary) << bytes;
  const auto table =
      audit::OpenJsonLines(*embedded.database, {folder / "input"}, embedded.workspace);
  if (!Accepted(table)) return;
  for (size_t column = 0; column < (*table)->fields().size(); ++column) {
    CHECK(IsUtf8(audit::NameOf((*table)->fields()[column])));
    Accepted((*table)->TypeOf(column));
  }
}

// Names, contexts, grants, URLs and addresses. None is looked up or connected to.
void Names(std::string_view bytes) {
  const std::string text = AsUtf8(bytes);
  CHECK(IsUtf8(text) && IsUtf8(Shortened(text, text.size() / 2)));
  const absl::Status table = ValidateTable(bytes);
  CheckStatus(table);
  CHECK(!table.ok() || (IsUtf8(bytes) && !bytes.contains('/') && !bytes.contains("..")));
  const std::pair<std::string, std::string> entry = absl::StrSplit(bytes, ' ');
  Context context;
  context[entry.first] = entry.second;
  CheckStatus(ValidateContext(context));
  std::ignore = access::Grant::Parse(access::Role::kRead, bytes);

  if (const auto origin = http::Origin(bytes); Accepted(origin)) {
    CHECK_EQ(http::IsLoopback(*origin), http::IsLoopback(bytes));
  }
  if (const auto address = objects::Address::Parse(text); Accepted(address)) {
    CHECK(address->Contains(*address));
    CHECK(!absl::StrCat("/", address->path, "/").contains("/../"));
  }
  if (const auto address = Address::Parse(bytes)) {
    CHECK_EQ(Address::Parse(address->ToString())->port, address->port);
  }
  std::ignore = settings::Redacted(bytes);
}

// Every key of [a] is read as every type. A credential is not, since it names a file to open.
void Settings(std::string_view text) {
  settings::Settings settings;
  if (!settings.AddToml(text, "/settings.toml").ok()) return;
  std::vector<settings::Section> sections = settings["a"].Children();
  sections.push_back(settings["a"]);
  for (const settings::Section& section : sections) {
    Accepted(section.String("k"));
    Accepted(section.Strings("k"));
    Accepted(section.Choice("k", {"x", "y"}));
    Accepted(section.Bool("k", true));
    Accepted(section.Locations("k"));
    CHECK_GT(section.Integer("k", 1).value_or(1), 0);
    CHECK_GT(section.Bytes("k", 1).value_or(1), 0);
    CHECK_GT(section.Duration("k", absl::Seconds(1)).value_or(absl::Seconds(1)),
             absl::ZeroDuration());
  }
  CheckStatus(settings.CheckAllRead());
}

template <typename Record>
void CheckRoundTrip(std::string_view text) {
  if (const auto record = Record::Parse(text)) {
    CHECK_EQ(Record::Parse(record->Text()).value().Text(), record->Text());
  }
}

void Archive(std::string_view text) {
  CheckRoundTrip<archive::Snapshot>(text);
  CheckRoundTrip<archive::Root>(text);
}

void IcebergMetadata(std::string_view text) {
  namespace iceberg = backends::iceberg;
  const auto json = iceberg::Json::Parse(text, "the metadata");
  if (!Accepted(json)) return;
  const auto table = iceberg::Table::Parse({"db", "t"}, "/db/t/metadata/1.metadata.json", *json);
  if (!Accepted(table)) return;
  Accepted(table->FindSchema(table->schema_id));
  CHECK_LE(table->History(table->Head(iceberg::kMain)).size(), table->snapshots.size());
  std::ignore = table->MetadataUrl("next");
}

// Each line is a reply of Trino or of Databricks.
void EngineReplies(std::string_view text) {
  static Scratch scratch;
  static const audit::EngineMap engines = [] {
    settings::Settings settings;
    CHECK_EQ(setenv("FUZZ_TOKEN", "token", 1), 0);
    CHECK_OK(settings.AddToml(R"(
        connections.trino.url = "trino://127.0.0.1"
        connections.databricks = {url = "databricks://127.0.0.1", warehouse_id = "w", token_env = "FUZZ_TOKEN"})",
                              "/settings.toml"));
    return audit::OpenEngines(settings["connections"]).value();
  }();
  for (const auto& [name, engine] : engines) {
    engine_replies = absl::StrSplit(text, '\n');
    const auto connection = engine->Connect(scratch.workspace);
    if (Accepted(connection)) Accepted((*connection)->Query("SELECT 1"));
  }
}

}  // namespace

// The program is linked without the HTTP client, so nothing leaves it.
absl::StatusOr<http::Response> http::Send(const Request& /*request*/) {
  if (engine_replies.empty()) return Error(v1::BACKEND_UNAVAILABLE, "no more replies");
  Response response{.status = 200, .body = std::move(engine_replies.front())};
  engine_replies.pop_front();
  return response;
}

std::string_view http::Response::Header(std::string_view /*name*/) const { return {}; }

}  // namespace tollkeeper

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto target = [] {
    const std::map<std::string_view, void (*)(std::string_view)> targets = {
        {"archive", tollkeeper::Archive},
        {"check", tollkeeper::Check},
        {"contract", tollkeeper::Contract},
        {"engine", tollkeeper::EngineReplies},
        {"json_lines", tollkeeper::JsonLines},
        {"metadata", tollkeeper::IcebergMetadata},
        {"names", tollkeeper::Names},
        {"settings", tollkeeper::Settings},
        {"sql", tollkeeper::Sql}};
    const char* name = std::getenv("FUZZ_TARGET");
    CHECK(name != nullptr && targets.contains(name)) << "FUZZ_TARGET names no target";
    // Protobuf logs every string that it refuses.
    absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
    return targets.at(name);
  }();
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
