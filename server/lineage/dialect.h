// Where SQL dialects disagree on what a text means. Syntax that only one dialect has, and that
// means nothing else in the others, needs no switch: it is accepted everywhere.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"

namespace tollkeeper::lineage {

struct Dialect {
  // What an unquoted name is equal to, where quoted names keep their case.
  enum class Folding { kCaseless, kLower, kUpper };
  // Whether /* opens a comment within a comment. kIfClosed: only if that leaves none open.
  enum class Nesting { kNever, kAlways, kIfClosed };

  Folding folding = Folding::kCaseless;
  Nesting comment_nesting = Nesting::kNever;

  bool hash_comments = false;          // # to the end of the line
  bool slash_comments = false;         // // to the end of the line
  bool backslash_escapes = false;      // 'it\'s'
  bool double_quoted_strings = false;  // "say \"hi\""
  bool triple_quotes = false;          // '''it's'''
  bool raw_strings = false;            // r'C:\'
  bool dollar_tags = false;            // $body$ ... $body$
  bool psql = false;                   // \set, \copy, and rows after COPY ... FROM STDIN
  bool stages = false;                 // @stage/path
  bool statement_pipes = false;        // statement ->> statement

  bool hash_temporaries = false;      // #scratch is a temporary table
  bool schema_temporaries = false;    // a temporary table lives in the current schema
  bool quoted_files = false;          // FROM "trips.parquet"
  bool statement_subqueries = false;  // FROM (PIVOT t ON ...), FROM (DESCRIBE t)
  bool correlated_paths = false;      // FROM orders o, o.items
  bool implicit_aliases = false;      // FROM shop.orders, orders.items
  bool forward_ctes = false;          // WITH RECURSIVE shows every CTE to every other
  bool implicit_recursion = false;    // RECURSIVE is optional
  bool into_variables = false;        // SELECT ... INTO sets variables
  bool alias_targets = false;         // UPDATE o SET ... FROM orders o
  bool trailing_commas = false;       // FROM a, b, WHERE
  bool streams = false;               // FROM STREAM orders
  bool wildcard_tables = false;       // FROM logs.events_*
};

// InvalidArgument, with the known names, if there is no such dialect.
absl::StatusOr<Dialect> FindDialect(std::string_view name);

}  // namespace tollkeeper::lineage
