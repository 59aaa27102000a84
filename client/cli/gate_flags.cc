#include "client/cli/gate_flags.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/cli/check_flags.h"
#include "client/cli/contract_file.h"

namespace tollkeeper::cli {
namespace {

using client::Invalid;

// Whichever read it second would find nothing.
absl::Status CheckOneReaderOfStdin(const Invocation& in) {
  const auto readers = std::ranges::count_if(in.arguments(), [](const Argument& argument) {
    return argument.value == "-" &&
           (argument.name == "FILE" || argument.name == "--sql" || argument.name == "--contract");
  });
  return readers > 1 ? Invalid("only one file can be standard input") : absl::OkStatus();
}

// A mistyped path should not come to light only after the writer's work is done.
absl::Status CheckWritable(const std::filesystem::path& file) {
  if (access(file.c_str(), W_OK) == 0) return absl::OkStatus();
  if (errno == ENOENT && file.has_filename() &&
      access((file.parent_path() / ".").c_str(), W_OK) == 0) {
    return absl::OkStatus();
  }
  return Invalid(
      absl::StrCat("cannot write ", file.string(), ": ", std::generic_category().message(errno)));
}

absl::StatusOr<v1::CheckResult> ReportedResult(std::string_view text) {
  const size_t equals = text.rfind('=');
  if (equals == 0 || equals == std::string_view::npos) {
    return Invalid(absl::StrCat("\"", text, "\" is not of the form NAME=OUTCOME"));
  }
  ABSL_ASSIGN_OR_RETURN(const auto outcome,
                        ParseWord<v1::CheckResult::Outcome>(text.substr(equals + 1)));
  v1::CheckResult result;
  result.set_name(text.substr(0, equals));
  result.set_outcome(outcome);
  return result;
}

}  // namespace

const Options& SqlOptions() {
  static const Options options =
      Group("Reading SQL",
            {{.name = "--dialect",
              .value = "NAME",
              .help = "The dialect",
              .choices = {"generic", "spark", "trino", "snowflake", "postgres", "bigquery"}},
             {"--default-catalog", "NAME", "Put before a name that has a schema but no catalog"},
             {"--default-schema", "NAME", "Put before a name that has no schema"}});
  return options;
}

const Options& FormatOptions() {
  static const Options options = {{.name = "--format",
                                   .value = "FORMAT",
                                   .help = "How the data holds its rows",
                                   .choices = {"csv", "parquet", "jsonl"}}};
  return options;
}

const Options& OpenOptions() {
  static const Options options = [] {
    Options all = Group(
        "The session",
        {{"--backend", "NAME", "Where a new table goes"},
         {.name = "--mode",
          .value = "MODE",
          .help = "What happens to the rows already there",
          .choices = Words<v1::WriteMode>()},
         {"--lease", "DURATION", "How long the session outlives its client (1h)"},
         {"--run-key", "KEY", "Makes the job safe to retry: a key that has published does nothing"},
         {"--meta", "KEY=VALUE", "Free text for the signal", true},
         {"--queue", "", "Wait for earlier sessions on the same target, instead of conflicting"},
         {"--queue-timeout", "DURATION", "Queue, but for no longer than this"},
         {"--input", "TABLE[/K=V]", "A table that the writer reads, by default in --ctx", true},
         {"--sql", "FILE", "The writer's SQL: the tables that it reads become inputs"},
         {.name = "--on-input-change",
          .value = "POLICY",
          .help = "If an input changes before the publish",
          .choices = Words<v1::OpenSessionRequest::OnInputChange>()}});
    all.append_range(SqlOptions());
    return all;
  }();
  return options;
}

absl::StatusOr<v1::OpenSessionRequest> OpenRequestFrom(const Invocation& in) {
  using Request = v1::OpenSessionRequest;
  ABSL_RETURN_IF_ERROR(CheckOneReaderOfStdin(in));
  Request request;
  request.set_table(in.Get("TABLE"));
  request.set_backend(in.Get("--backend"));
  request.set_run_key(in.Get("--run-key"));
  // As from a shell variable that was never set: the job would not be safe to retry after all.
  if (in.Has("--run-key") && request.run_key().empty()) return Invalid("--run-key: it is empty");
  request.set_queue(in.Has("--queue") || in.Has("--queue-timeout"));
  ABSL_RETURN_IF_ERROR(in.Pairs("--ctx", request.mutable_context()));
  ABSL_RETURN_IF_ERROR(in.Pairs("--meta", request.mutable_metadata()));
  ABSL_RETURN_IF_ERROR(in.Duration("--lease", request, &Request::mutable_lease));
  ABSL_ASSIGN_OR_RETURN(const v1::Format format, in.Choice<v1::Format>("--format"));
  request.set_format(format);
  ABSL_ASSIGN_OR_RETURN(const auto mode, in.Choice<v1::WriteMode>("--mode"));
  request.set_mode(mode);
  ABSL_ASSIGN_OR_RETURN(const auto policy, in.Choice<Request::OnInputChange>("--on-input-change"));
  request.set_on_input_change(policy);
  ABSL_ASSIGN_OR_RETURN(const auto inputs, in.Keys("--input"));
  request.mutable_inputs()->Assign(inputs.begin(), inputs.end());
  if (in.Has("--sql")) {
    ABSL_ASSIGN_OR_RETURN(*request.mutable_sql(), ReadInput(in.Get("--sql"), "the SQL"));
    if (request.sql().empty()) return Invalid("--sql: the file is empty");
  }
  request.set_dialect(in.Get("--dialect"));
  request.set_default_catalog(in.Get("--default-catalog"));
  request.set_default_schema(in.Get("--default-schema"));
  return request;
}

const Options& UploadOptions() {
  static const Options options = {
      {"--checksum", "", "Have the daemon verify a SHA-256 that is computed on the way"},
      {"--sha256", "HEX", "Have it verify this SHA-256"}};
  return options;
}

absl::StatusOr<client::Upload> UploadFrom(const Invocation& in) {
  ABSL_RETURN_IF_ERROR(CheckOneReaderOfStdin(in));
  const std::string file = in.Get("FILE");
  ABSL_ASSIGN_OR_RETURN(client::Upload upload, file == "-"
                                                   ? client::Upload::FromDescriptor(STDIN_FILENO)
                                                   : client::Upload::FromPath(file));
  if (in.Has("--checksum")) upload.WithChecksum();
  if (in.Has("--sha256")) {
    const std::string sha256 = absl::AsciiStrToLower(in.Get("--sha256"));
    if (sha256.size() != 64 || !std::ranges::all_of(sha256, absl::ascii_isxdigit)) {
      return Invalid("--sha256: a SHA-256 is 64 hexadecimal digits");
    }
    upload.WithChecksum(sha256);
  }
  return upload;
}

const Options& AuditOptions() {
  static const Options options = [] {
    Options all = CheckOptions();
    Options audit = {
        {"--contract", "FILE", "Add the checks of a tollkeeper.toml, dbt schema.yml or ODCS file"},
        {"--contract-table", "NAME", "The table's name in that file, if it differs"},
        VariableOptions().front(),
        {"--reported", "NAME=OUTCOME", "A result computed elsewhere, such as dbt=passed", true},
        {"--unchecked", "", "Stands for no checks, on purpose"},
        {"--no-samples", "", "Keep offending rows out of the report"},
        {"--engine", "NAME", "Audit through this SQL connection of the daemon's"},
        {"--audit-timeout", "DURATION", "Give up on the audit after this long"},
        {"--junit", "FILE", "Also write the report as JUnit XML"}};
    all.append_range(Group("The audit", std::move(audit)));
    all.append_range(ReadingOptions());
    return all;
  }();
  return options;
}

const Options& OnFailureOptions() {
  static const Options options = {
      {.name = "--on-failure",
       .value = "POLICY",
       .help = "Roll back when a check fails, or publish with a degraded signal",
       .choices = Words<v1::AuditRequest::OnFailure>(),
       .group = "The audit"}};
  return options;
}

bool AuditSetup::empty() const {
  return request.checks().empty() && request.reported().empty() && !request.unchecked();
}

absl::StatusOr<AuditSetup> AuditFrom(Invocation& in, std::string_view table, bool is_guess) {
  AuditSetup setup;
  v1::AuditRequest& request = setup.request;
  ABSL_ASSIGN_OR_RETURN(const std::vector<client::Check> checks, ChecksFrom(in));
  for (const client::Check& check : checks) *request.add_checks() = check.proto();
  for (const std::string& text : in.All("--reported")) {
    const auto result = ReportedResult(text);
    if (!result.ok()) return InFlag("--reported", result.status());
    *request.add_reported() = *result;
  }
  ABSL_ASSIGN_OR_RETURN(const auto policy, in.Choice<v1::AuditRequest::OnFailure>("--on-failure"));
  request.set_on_failure(policy);
  request.set_unchecked(in.Has("--unchecked"));
  request.set_engine(in.Get("--engine"));
  if (in.Has("--junit")) {
    ABSL_RETURN_IF_ERROR(InFlag("--junit", CheckWritable(in.Get("--junit"))));
  }
  ABSL_RETURN_IF_ERROR(in.Duration("--audit-timeout", request, &v1::AuditRequest::mutable_timeout));

  ABSL_ASSIGN_OR_RETURN(setup.contract, LocalContract(in, table, is_guess, setup.empty()));
  const v1::Contract& contract =
      setup.contract ? *setup.contract : v1::Contract::default_instance();
  request.mutable_checks()->MergeFrom(contract.checks());
  request.set_no_samples(in.Has("--no-samples") || contract.no_samples());
  v1::ReadOptions reading = contract.read_options();
  ABSL_RETURN_IF_ERROR(ApplyReadingFlags(in, reading));
  if (reading.ByteSizeLong() > 0) *request.mutable_read_options() = std::move(reading);
  return setup;
}

}  // namespace tollkeeper::cli
