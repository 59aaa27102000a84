#include "server/lineage/lineage.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/lineage/diagnostics.h"
#include "server/lineage/dialect.h"
#include "server/lineage/ledger.h"
#include "server/lineage/lexer.h"
#include "server/lineage/script.h"

namespace tollkeeper::lineage {
namespace {

absl::Status CheckDefault(std::string_view what, std::string_view name) {
  constexpr size_t kMaxBytes = 255;
  if (name.size() <= kMaxBytes && IsPrintable(name)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "the default ", what, " must be printable UTF-8 of at most ", kMaxBytes, " bytes"));
}

}  // namespace

absl::StatusOr<Lineage> Extract(std::string_view sql, const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const Dialect dialect, FindDialect(options.dialect));
  ABSL_RETURN_IF_ERROR(CheckDefault("catalog", options.default_catalog));
  ABSL_RETURN_IF_ERROR(CheckDefault("schema", options.default_schema));
  if (sql.size() > kMaxSqlBytes) {
    return absl::InvalidArgumentError(absl::StrCat("the SQL has ", sql.size(),
                                                   " bytes, over the limit of ", kMaxSqlBytes >> 20,
                                                   " MiB; split the script"));
  }
  if (sql.starts_with(kByteOrderMark)) sql.remove_prefix(kByteOrderMark.size());

  Diagnostics diagnostics(sql);
  const Tokens tokens = Lex(sql, dialect, diagnostics);
  ABSL_RETURN_IF_ERROR(diagnostics.status());

  Ledger ledger(options, dialect, diagnostics);
  ScriptParser(tokens, dialect, ledger, diagnostics).Parse();
  ABSL_RETURN_IF_ERROR(diagnostics.status());

  Lineage lineage = ledger.Summary();
  lineage.warnings = diagnostics.Warnings();
  return lineage;
}

}  // namespace tollkeeper::lineage
