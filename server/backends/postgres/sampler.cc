#include "server/backends/postgres/sampler.h"

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::backends::postgres {
namespace {

class TableSampler : public Sampler {
 public:
  TableSampler(Database& database, std::string schema)
      : database_(database), schema_(std::move(schema)) {}

  absl::StatusOr<std::string> CreateTable(std::string_view name) override {
    std::string table(name);
    const absl::Status status = database_.Transact([&](Transaction& sql) -> absl::Status {
      if (schema_.empty()) {
        ABSL_ASSIGN_OR_RETURN(const std::string schema, sql.Value("SELECT current_schema()"));
        table = absl::StrCat(schema, ".", name);
      }
      return sql.Run(absl::StrCat("CREATE TABLE ", Sql(table), " (id bigint)"));
    });
    if (IsDenied(status)) {
      return Error(v1::UNSUPPORTED,
                   absl::StrCat("cannot make a scratch table: ", status.message()));
    }
    ABSL_RETURN_IF_ERROR(status);
    return table;
  }

  absl::Status Write(const Version& version, std::span<const int64_t> ids) override {
    const std::string ref = Sql(version.ref());
    return database_.Transact([&](Transaction& sql) -> absl::Status {
      // Where the ref is production itself, replacing is the writer's job.
      if (version.mode() == v1::WRITE_MODE_REPLACE) {
        ABSL_RETURN_IF_ERROR(sql.Run("DELETE FROM " + ref));
      }
      return sql.Run(absl::StrCat("INSERT INTO ", ref, " SELECT unnest('{", absl::StrJoin(ids, ","),
                                  "}'::bigint[])"));
    });
  }

  absl::StatusOr<std::vector<int64_t>> ReadPublished(std::string_view table) override {
    std::vector<int64_t> ids;
    ABSL_RETURN_IF_ERROR(database_.Transact([&](Transaction& sql) -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(const std::vector<Row> rows, sql.Query("SELECT id FROM " + Sql(table)));
      for (const Row& row : rows) {
        if (absl::SimpleAtoi(row.front(), &ids.emplace_back())) continue;
        return Error(v1::INVALID_DATA, absl::StrCat(table, " holds a NULL"));
      }
      return absl::OkStatus();
    }));
    return ids;
  }

  absl::Status DropTable(std::string_view table) override {
    return database_.Transact(
        [&](Transaction& sql) { return sql.Run("DROP TABLE " + Sql(table)); });
  }

 private:
  std::string Sql(std::string_view table) const {
    const size_t dot = table.rfind('.');
    if (dot == std::string_view::npos) return SqlName(schema_) + "." + SqlName(table);
    return SqlName(table.substr(0, dot)) + "." + SqlName(table.substr(dot + 1));
  }

  Database& database_;
  const std::string schema_;
};

}  // namespace

std::unique_ptr<Sampler> NewSampler(Database& database, std::string schema) {
  return std::make_unique<TableSampler>(database, std::move(schema));
}

}  // namespace tollkeeper::backends::postgres
