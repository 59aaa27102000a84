// Tables whose columns have types of their own.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/audit/table.h"
#include "server/core/source.h"

namespace tollkeeper::audit {

// The rows of a SELECT.
class SqlTable : public Table {
 public:
  SqlTable(Connection& connection, std::string select, std::vector<Field> fields)
      : connection_(connection), select_(std::move(select)), fields_(std::move(fields)) {}

  Connection& connection() override { return connection_; }
  const std::vector<Field>& fields() const override { return fields_; }
  absl::StatusOr<Operand> Read(size_t column, Want want) override;
  absl::StatusOr<Aliases> Expose(const Usage& usage) override;
  std::string Scan(const Aliases& /*aliases*/) override { return select_; }
  absl::StatusOr<std::string> Select(const Usage& usage) override;
  std::vector<std::string> Notes() const override { return notes_; }

  void AddNote(std::string note) { notes_.push_back(std::move(note)); }

 protected:
  // Why the column is not what is wanted.
  virtual absl::Status Mismatch(size_t column, Want want);

  // For Fetch(): runs `select`, which has a Position() and only the wanted rows. A sample's line is
  // its position.
  absl::StatusOr<std::vector<Sample>> FetchFrom(std::string_view select,
                                                std::span<const size_t> columns);

 private:
  Connection& connection_;
  std::string select_;
  std::vector<Field> fields_;
  std::vector<std::string> notes_;
};

absl::StatusOr<std::unique_ptr<Table>> OpenSelect(Connection& connection,
                                                  const std::string& select);
absl::StatusOr<std::unique_ptr<Table>> OpenWarehouse(Connection& connection,
                                                     const WarehouseRows& rows);

}  // namespace tollkeeper::audit
