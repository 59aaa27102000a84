#include "server/lineage/dialect.h"

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/lineage/diagnostics.h"

namespace tollkeeper::lineage {
namespace {

using enum Dialect::Folding;
using enum Dialect::Nesting;

constexpr Dialect kGeneric = {.comment_nesting = kIfClosed,
                              .dollar_tags = true,
                              .psql = true,
                              .stages = true,
                              .hash_temporaries = true,
                              .forward_ctes = true,
                              .alias_targets = true};
constexpr Dialect kSpark = {.comment_nesting = kAlways,
                            .backslash_escapes = true,
                            .double_quoted_strings = true,
                            .raw_strings = true,
                            .streams = true};
constexpr Dialect kHive = {.backslash_escapes = true, .double_quoted_strings = true};
constexpr Dialect kTrino = {};
constexpr Dialect kSnowflake = {.folding = kUpper,
                                .slash_comments = true,
                                .backslash_escapes = true,
                                .stages = true,
                                .statement_pipes = true,
                                .schema_temporaries = true,
                                .implicit_recursion = true,
                                .into_variables = true,
                                .trailing_commas = true};
constexpr Dialect kPostgres = {.folding = kLower,
                               .comment_nesting = kAlways,
                               .dollar_tags = true,
                               .psql = true,
                               .forward_ctes = true};
constexpr Dialect kRedshift = {.comment_nesting = kIfClosed,
                               .backslash_escapes = true,
                               .dollar_tags = true,
                               .psql = true,
                               .hash_temporaries = true,
                               .correlated_paths = true};
constexpr Dialect kDuckDb = {.comment_nesting = kAlways,
                             .dollar_tags = true,
                             .quoted_files = true,
                             .statement_subqueries = true};
constexpr Dialect kBigQuery = {.hash_comments = true,
                               .backslash_escapes = true,
                               .double_quoted_strings = true,
                               .triple_quotes = true,
                               .correlated_paths = true,
                               .implicit_aliases = true,
                               .forward_ctes = true,

                               .wildcard_tables = true};

constexpr std::pair<std::string_view, Dialect> kDialects[] = {
    {"generic", kGeneric},     {"ansi", kGeneric},      {"spark", kSpark},
    {"sparksql", kSpark},      {"databricks", kSpark},  {"hive", kHive},
    {"trino", kTrino},         {"presto", kTrino},      {"athena", kTrino},
    {"snowflake", kSnowflake}, {"postgres", kPostgres}, {"postgresql", kPostgres},
    {"redshift", kRedshift},   {"duckdb", kDuckDb},     {"bigquery", kBigQuery},
    {"googlesql", kBigQuery}};

}  // namespace

absl::StatusOr<Dialect> FindDialect(std::string_view name) {
  if (name.empty()) return kGeneric;
  for (const auto& [known, dialect] : kDialects) {
    if (absl::EqualsIgnoreCase(name, known)) return dialect;
  }
  const auto add_name = [](std::string* out, const auto& entry) { out->append(entry.first); };
  return absl::InvalidArgumentError(absl::StrCat("unknown SQL dialect ", Excerpt(name),
                                                 "; the dialects are ",
                                                 absl::StrJoin(kDialects, ", ", add_name)));
}

}  // namespace tollkeeper::lineage
