#include "tests/audit/fixture.h"

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "google/protobuf/text_format.h"
#include "server/audit/duckdb/api.h"

namespace tollkeeper::audit {

using google::protobuf::TextFormat;

AuditTest::AuditTest() {
  job_.table = "sales";
  job_.now = absl::FromCivil(absl::CivilHour(2026, 1, 15, 12), absl::UTCTimeZone());
  job_.published = [this](std::string_view table) -> absl::StatusOr<Job::Published> {
    const auto found = published_.find(table);
    if (found == published_.end()) return Error(v1::NOT_FOUND, "not published");
    return Job::Published{std::make_unique<WholeSource>(found->second)};
  };
}

FileRows AuditTest::Write(std::string_view content, v1::Format format) {
  return {{folder_.Write(absl::StrCat("part-", files_++), content)}, format};
}

FileRows AuditTest::WriteParquet(std::string_view select, std::string_view name) {
  const auto path = name.empty() ? Write("").files[0] : folder_.Write(name, "");
  RunSql(absl::StrCat("COPY (", select, ") TO '", path.native(), "' (FORMAT parquet)"));
  return {{path}, v1::FORMAT_PARQUET};
}

absl::StatusOr<v1::Report> AuditTest::Try(Source& source, const Checks& checks) {
  settings::Settings settings;
  ABSL_RETURN_IF_ERROR(settings.AddToml("[audit]\n" + settings_, folder_.path() / "settings.toml"));
  ABSL_ASSIGN_OR_RETURN(const auto auditor, Auditor::Open(settings, folder_.path() / "scratch"));
  Job job = job_;
  job.source = &source;
  for (const std::string& check : checks) {
    CHECK(TextFormat::ParseFromString(check, &job.checks.emplace_back())) << check;
  }
  return auditor->Run(job);
}

absl::StatusOr<v1::Report> AuditTest::Try(const Rows& rows, const Checks& checks) {
  WholeSource source(rows);
  return Try(source, checks);
}

v1::Report AuditTest::Audit(const Rows& rows, const Checks& checks) {
  const absl::StatusOr<v1::Report> report = Try(rows, checks);
  EXPECT_OK(report);
  v1::Report empty;
  for (size_t i = 0; i < checks.size(); ++i) empty.add_results();
  return report.value_or(empty);
}

std::string AuditTest::One(const Rows& rows, const std::string& check) {
  return Brief(Audit(rows, {check}).results(0));
}

void AuditTest::Declare(std::string_view read_options) {
  CHECK(TextFormat::ParseFromString(read_options, &job_.read_options));
}

std::string Brief(const v1::CheckResult& result) {
  if (result.outcome() == v1::CheckResult::OUTCOME_ERROR) return "ERROR " + result.details();
  return absl::StrCat(
      absl::StripPrefix(v1::CheckResult::Outcome_Name(result.outcome()), "OUTCOME_"), " ",
      result.violations());
}

std::vector<std::string> Brief(const v1::Report& report) {
  std::vector<std::string> briefs;
  for (const v1::CheckResult& result : report.results()) briefs.push_back(Brief(result));
  return briefs;
}

std::vector<int64_t> Lines(const v1::CheckResult& result) {
  std::vector<int64_t> lines;
  for (const auto& sample : result.samples()) lines.push_back(sample.line());
  return lines;
}

std::string Expect(std::string_view condition) {
  return absl::StrCat("condition { sql: '", absl::CEscape(condition), "' }");
}

std::string Query(std::string_view select) {
  return absl::StrCat("query { sql: '", absl::CEscape(select), "' }");
}

std::string NotNull(std::string_view column) {
  return absl::StrCat("not_null { column: '", column, "' }");
}

std::string Unique(std::string_view column) {
  return absl::StrCat("unique { columns: '", column, "' }");
}

void RunSql(const std::string& sql, const std::filesystem::path& database) {
  Owned<duckdb_database, duckdb_close> opened;
  Owned<duckdb_connection, duckdb_disconnect> connection;
  Owned<duckdb_result, duckdb_destroy_result> result;
  CHECK_EQ(duckdb_open_ext(database.c_str(), &opened.handle, nullptr, nullptr), 0);
  CHECK_EQ(duckdb_connect(opened.handle, &connection.handle), 0);
  CHECK_EQ(duckdb_query(connection.handle, sql.c_str(), &result.handle), 0)
      << duckdb_result_error(&result.handle);
}

}  // namespace tollkeeper::audit
