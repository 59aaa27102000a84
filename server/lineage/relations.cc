// The items of a FROM clause.
#include "server/lineage/query.h"
#include "server/lineage/strays.h"

namespace tollkeeper::lineage {

using enum Keyword;

// Parses one item and its alias. Whatever follows, such as TABLESAMPLE or ON, is left to the walk.
size_t QueryParser::Relation(size_t i, Level& level) {
  level.clause = Clause::kFrom;
  level.has_from = true;
  level.awaits_using = false;
  level.type_depth = 0;
  // DuckDB's "alias: table"
  if (tokens_.IsName(i) && tokens_.Is(i + 1, ':') && !tokens_.Touches(i + 2)) i += 2;

  if (tokens_.Is(i, kLateral)) {
    if (tokens_.Is(i + 1, kView)) return i;
    if (tokens_.Is(++i, '(')) {
      correlated_.push_back(i);
      return Alias(tokens_.Next(i), nullptr);
    }
  }
  // Databricks' STREAM t, PostgreSQL's ONLY t, and either with brackets.
  if ((tokens_.Is(i, kOnly) && (tokens_.IsName(i + 1) || tokens_.Is(i + 1, '('))) ||
      (tokens_.Is(i, "stream") &&
       (tokens_.Is(i + 1, '(') || (dialect_.streams && tokens_.IsName(i + 1) &&
                                   !tokens_.IsAny(i + 2, kBy, kJoin, kOn, Kind::kNumber))))) {
    ++i;
  }
  if (tokens_.Is(i, '(')) return Alias(BracketedRelation(i), nullptr);
  if (tokens_.Is(i, kValues) && !tokens_.IsStop(i + 1) && !tokens_.IsAny(i + 1, kWhere, kAs)) {
    return Alias(InlineRows(i + 1), nullptr);
  }
  if (tokens_.Is(i, kTable) && tokens_.Is(i + 1, '(')) return Alias(TableArgument(i), nullptr);
  if (tokens_.Is(i, "rows") && tokens_.Is(i + 1, kFrom) && tokens_.Is(i + 2, '(')) return i + 2;
  // Redshift's UNPIVOT o.attributes AS value AT name
  if (tokens_.Is(i, kUnpivot) && tokens_.Is(i + 2, Kind::kDot)) return i + 1;
  if (tokens_.Is(i + 1, kBy) || (tokens_.Is(i, kLimit) && tokens_.Is(i + 1, Kind::kNumber))) {
    names_.Expected("a table name", i);
    return i + 1;
  }
  if (tokens_.IsAny(i, "current_date", "current_timestamp")) return Alias(i + 1, nullptr);
  return NamedRelation(i, level);
}

size_t QueryParser::BracketedRelation(size_t i) {
  if (StartsQuery(i + 1)) {
    derived_.push_back(i);
  } else if (dialect_.statement_subqueries &&
             tokens_.IsAny(i + 1, "describe", "show", "summarize") &&
             !tokens_.Is(i + 2, Kind::kDot)) {
    if (tokens_.Is(i + 1, "summarize")) {
      diagnostics_.Warn(tokens_.offset(i + 1), tokens_.text(i + 1),
                        "reads tables that are not listed");
    }
  } else {
    ParseBracket(i, Context::kJoin);
  }
  return tokens_.Next(i);
}

size_t QueryParser::NamedRelation(size_t i, const Level& level) {
  const Name name = names_.Read(i);
  if (name.form == Name::Form::kTable && tokens_.Is(name.end, '(') &&
      !tokens_.Is(name.end + 1, "nolock")) {
    if (tokens_.IsAmong(name.end - 1,
                        {"external_query", "dblink", "query", "query_table", "table_changes",
                         "openquery", "crosstab", "to_query", "postgres_query", "remote_query",
                         "table_query", "semantic_view"})) {
      diagnostics_.Warn(name.offset, name.text, "reads tables that are not listed");
    }
    correlated_.push_back(name.end);
    return Alias(tokens_.Next(name.end), nullptr);
  }
  const size_t alias = tokens_.Skip(name.end, kAs);
  if (target_ && level.verb != kNone && tokens_.IsName(alias) &&
      names_.Key(alias) == target_->key) {
    target_ = names_.Accept(name) ? std::optional(name) : std::nullopt;
  } else {
    Read(name);
  }
  WarnOfStray(FindStrayAfterTable(tokens_, name.end));
  return Alias(name.end, &name);
}

// Some dialects let a column be called "table".
bool QueryParser::IsTableArgument(size_t i, const Level& level) const {
  if (level.clause == Clause::kStart && (level.is_query || level.context != Context::kExpression)) {
    return true;
  }
  return (level.clause == Clause::kStart ? tokens_.IsAny(i - 1, '(', Kind::kComma, '>')
                                         : tokens_.Is(i - 1, '>')) &&
         (tokens_.Is(i + 2, Kind::kDot) ||
          !tokens_.IsAmong(i + 1, {"is", "in", "not", "between", "like", "ilike", "and", "or",
                                   "asc", "desc", "then", "string", "varchar", "text"}));
}

// TABLE t as a query or an argument, and TABLE(t), TABLE('t') or TABLE(function(...)).
size_t QueryParser::TableArgument(size_t i) {
  if (tokens_.IsName(i + 1)) {
    const Name name = names_.Read(tokens_.IsName(i + 2) ? tokens_.Skip(i + 1, kOnly) : i + 1);
    if (!tokens_.Is(name.end, '(')) Read(name);
    return name.end;
  }
  const size_t open = i + 1;
  if (!tokens_.Is(open, '(')) return open;
  if (tokens_.Is(open + 1, Kind::kString)) {
    Read(names_.ReadLiteral(open));
  } else if (const Name name = names_.Read(open + 1);
             name.form != Name::Form::kMissing && tokens_.IsAny(name.end, Kind::kClose, '(')) {
    ParseBracket(open, Context::kJoin);
  } else {
    correlated_.push_back(open);
  }
  return tokens_.Next(open);
}

// The rows of a VALUES that has no brackets of its own, whose commas bring no table.
size_t QueryParser::InlineRows(size_t i) {
  const bool bracketed = tokens_.Is(i, '(');
  for (; !tokens_.IsStop(i); i = tokens_.Next(i)) {
    if (tokens_.Is(i, Kind::kOpen)) correlated_.push_back(i);
    if (bracketed ? !tokens_.Is(i, '(') && !(tokens_.Is(i, Kind::kComma) && tokens_.Is(i + 1, '('))
                  : tokens_.Is(i, Kind::kWord) && !tokens_.IsAny(i - 1, Kind::kComma, kValues)) {
      break;
    }
    // After the rows, a subquery is the next item.
    if (tokens_.Is(i, Kind::kComma) && StartsQuery(i + 2)) break;
  }
  return i;
}

// Declares the alias at `i`, or else the last part of `table`. Without AS, a word may as well start
// the next clause, so it is left for the walk.
size_t QueryParser::Alias(size_t i, const Name* table) {
  const bool announced = tokens_.Is(i, kAs) && tokens_.IsName(i + 1);
  const size_t alias = announced ? i + 1 : i;
  if (dialect_.correlated_paths) {
    const bool named = tokens_.IsName(alias);
    const bool certain = announced || (named && !FollowsTable(tokens_, alias));
    if (named) aliases_.Push(names_.Key(alias), 0);
    if (table && !certain && dialect_.implicit_aliases) {
      aliases_.Push(table->key.substr(table->key.rfind('.') + 1), 0);
    }
  }
  return announced ? alias + 1 : i;
}

void QueryParser::Read(const Name& name) {
  if (!names_.Accept(name)) return;
  const bool hidden = name.parts == 1 ? ctes_.Hides(name.key, name.begin)
                                      : dialect_.correlated_paths &&
                                            aliases_.Hides(names_.Key(name.begin), 0) &&
                                            tokens_.Is(name.begin + 1, Kind::kDot);
  if (!hidden) ledger_.Read(name);
}

void QueryParser::WarnOfStray(std::optional<size_t> i) {
  if (!i) return;
  diagnostics_.Warn(tokens_.offset(*i), tokens_.text(*i, *i + 1),
                    "was not understood, and may hide a table");
}

}  // namespace tollkeeper::lineage
