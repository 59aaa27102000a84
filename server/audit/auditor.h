// Runs checks on a table's rows.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/core/source.h"
#include "server/settings/settings.h"
#include "tollkeeper/v1/checks.pb.h"
#include "tollkeeper/v1/report.pb.h"

namespace tollkeeper::audit {

// One audit. What it points to outlives the run.
struct Job {
  Source* source = nullptr;
  // The session's table, for messages and for `published`.
  std::string table;
  std::vector<v1::Check> checks;
  v1::ReadOptions read_options;
  bool samples = true;
  // The connection that the caller asked for, or empty.
  std::string engine;

  // A table as it is in production: this one, or one that a check references. NOT_FOUND if it has
  // not been published.
  struct Published {
    std::unique_ptr<Source> source;
    v1::ReadOptions read_options;
  };
  std::function<absl::StatusOr<Published>(std::string_view table)> published;
  // The reports of the table's latest `count` publishes, newest first and without samples.
  std::function<absl::StatusOr<std::vector<v1::Report>>(int count)> history;

  // What freshness is measured from.
  absl::Time now;
  absl::Time deadline = absl::InfiniteFuture();
  std::stop_token stop;
  // Told the fraction done, from any thread. It may be empty.
  std::function<void(double)> progress;
};

// Refuses a check that is malformed or past a limit, whatever the data: INVALID_ARGUMENT or
// LIMIT_EXCEEDED. Bad SQL and missing columns are not its business; they give OUTCOME_ERROR.
absl::Status Validate(const v1::Check& check);
absl::Status Validate(const v1::ReadOptions& options);

// Safe to share between threads. The caller bounds how many audits run at once.
class Auditor {
 public:
  // Reads `memory_limit` and `threads` in [audit], and [connections.*]. It spills below `scratch`.
  static absl::StatusOr<std::unique_ptr<Auditor>> Open(settings::Settings& settings,
                                                       const std::filesystem::path& scratch);

  virtual ~Auditor() = default;

  // Gives every check a result, in order, and sets the report's `row_count`, `counted`, `notes` and
  // `columns`. Data that cannot be read gives OUTCOME_ERROR results. With no checks, it counts the
  // rows if it can.
  //
  // An error is never the data's fault: ENGINE_UNAVAILABLE, NO_SPACE, TIMED_OUT, CANCELLED, or
  // NOT_FOUND for an unknown engine.
  virtual absl::StatusOr<v1::Report> Run(const Job& job) = 0;

  // For pins. Both take `rows` from a caller, and fail as Run() does, or with INVALID_SQL,
  // INVALID_DATA or NOT_FOUND.
  //
  // As Backend::FindVersion(), for a table whose engine has time travel. UNSUPPORTED for the rest.
  virtual absl::StatusOr<std::string> FindVersion(const WarehouseRows& rows,
                                                  std::string_view label) = 0;
  // Writes the rows as Parquet, in bounded memory. The same rows in the same order give the same
  // bytes. UNSUPPORTED unless the engine is DuckDB or PostgreSQL.
  virtual absl::Status Export(const WarehouseRows& rows, const std::filesystem::path& file,
                              absl::Time deadline) = 0;

  // The connections' names, and whether one of them answers.
  virtual std::vector<std::string> Engines() const = 0;
  virtual absl::Status Probe(std::string_view engine) = 0;
};

}  // namespace tollkeeper::audit
