// What the engines that run outside the daemon share.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "server/audit/engine.h"
#include "server/audit/engines/dialects.h"
#include "tollkeeper/v1/errors.pb.h"

namespace tollkeeper::audit {

// Audits ask for a few rows, so an engine that sends more than this is broken.
inline constexpr size_t kMostRows = 1000;

struct Answer {
  std::vector<Field> fields;
  std::vector<TextRow> rows;
};

class RemoteConnection : public Connection {
 public:
  const Dialect& dialect() const override { return dialect_; }
  absl::StatusOr<std::vector<TextRow>> Query(const std::string& select) override;
  absl::StatusOr<std::vector<Field>> Describe(const std::string& select) override;
  absl::StatusOr<Usage> Vet(const std::string& select) override;
  absl::StatusOr<std::string> TableName(const std::vector<std::string>& parts) override;

 protected:
  // `name` is the connection's in the settings.
  RemoteConnection(std::string_view name, std::string_view dialect, const Workspace& workspace)
      : name_(name), dialect_(RemoteDialect::Named(dialect)), control_(workspace.control) {}

  // Runs one SELECT. It may report any fault of the SQL as INVALID_DATA.
  virtual absl::StatusOr<Answer> Run(const std::string& select) = 0;

  const Grammar& grammar() const { return dialect_.grammar(); }
  const Control& control() const { return control_; }

  // An error with the first line of an engine's message. If the audit should end, that error
  // instead, since it is the likely cause.
  absl::Status Failure(v1::ErrorReason reason, std::string_view message,
                       std::string_view hint = {}) const;

 private:
  absl::StatusOr<Answer> Ask(const std::string& select);

  const std::string name_;
  const RemoteDialect& dialect_;
  const Control& control_;
};

// An engine that is no more than its options. A Session has Options, a constructor that takes them
// and the workspace, and Open().
template <typename Session>
class RemoteEngine : public Engine {
 public:
  explicit RemoteEngine(Session::Options options) : options_(std::move(options)) {}

  absl::StatusOr<std::unique_ptr<Connection>> Connect(const Workspace& workspace) override {
    auto session = std::make_unique<Session>(options_, workspace);
    if (absl::Status status = session->Open(); !status.ok()) return status;
    return std::unique_ptr<Connection>(std::move(session));
  }

 private:
  const Session::Options options_;
};

// For a statement that failed with this SQLSTATE: INVALID_SQL where the message cannot quote a
// value, INVALID_DATA for other faults of the check, and else ENGINE_UNAVAILABLE.
v1::ErrorReason ReasonOfState(std::string_view state);

// From a type's name in SQL, such as "decimal(10,2)" or "TIMESTAMP(3) WITH TIME ZONE".
Field FieldOf(std::vector<std::string> path, std::string_view type);

}  // namespace tollkeeper::audit
