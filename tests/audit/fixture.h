// Runs audits whose checks are written in Protobuf's text format.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "gmock/gmock.h"
#include "server/audit/auditor.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace tollkeeper::audit {

using Checks = std::vector<std::string>;

class AuditTest : public ::testing::Test {
 protected:
  AuditTest();

  FileRows Write(std::string_view content, v1::Format format = v1::FORMAT_CSV);
  FileRows WriteParquet(std::string_view select, std::string_view name = "");

  absl::StatusOr<v1::Report> Try(Source& source, const Checks& checks);
  absl::StatusOr<v1::Report> Try(const Rows& rows, const Checks& checks);
  v1::Report Audit(const Rows& rows, const Checks& checks);
  v1::Report Audit(std::string_view csv, const Checks& checks) { return Audit(Write(csv), checks); }

  // As Brief(), for one check.
  std::string One(const Rows& rows, const std::string& check);
  std::string One(std::string_view csv, const std::string& check) { return One(Write(csv), check); }

  void Declare(std::string_view read_options);

  test::ScratchFolder folder_;
  // The body of [audit], and any tables after it.
  std::string settings_;
  // Its source and checks are filled in.
  Job job_;
  std::map<std::string, Rows, std::less<>> published_;

 private:
  int files_ = 0;
};

// "PASSED 0", "FAILED 2", or "ERROR " and the details.
std::string Brief(const v1::CheckResult& result);
std::vector<std::string> Brief(const v1::Report& report);

std::vector<int64_t> Lines(const v1::CheckResult& result);

std::string Expect(std::string_view condition);
std::string Query(std::string_view select);
std::string NotNull(std::string_view column);
std::string Unique(std::string_view column);

// Runs statements in a DuckDB that is not confined: in memory, or on a database file.
void RunSql(const std::string& sql, const std::filesystem::path& database = {});

template <typename... Words>
auto IsError(Words... words) {
  return ::testing::AllOf(::testing::StartsWith("ERROR "), ::testing::HasSubstr(words)...);
}

}  // namespace tollkeeper::audit
