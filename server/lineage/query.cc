// The walk over a query: its clauses, its CTEs and the scope of its names.
#include "server/lineage/query.h"

#include "server/lineage/strays.h"

namespace tollkeeper::lineage {

using enum Keyword;

size_t QueryParser::Parse(size_t i, Context context) {
  Level level{.context = context,
              .ctes = ctes_.size(),
              .aliases = aliases_.size(),
              .correlated = correlated_.size(),
              .derived = derived_.size()};
  if (context == Context::kJoin) i = Relation(i, level);
  while (!tokens_.IsStop(i) && diagnostics_.ok()) {
    const size_t next = Step(i, level);
    if (next == i) break;
    i = next;
  }
  if (level.awaits_set) names_.Expected("SET", i);
  if (level.awaits_using && level.verb == kMerge) names_.Expected("USING", i);
  if (level.select_list > 0 && !level.has_from) {
    WarnOfStray(FindStrayInSelectList(tokens_, level.select_list, i));
  }
  // The aliases of a join in brackets belong to the query around it.
  if (context != Context::kJoin || level.is_query) EndSelect(level);
  if (context == Context::kStatement) EndChange();
  ctes_.PopTo(level.ctes);
  return i;
}

size_t QueryParser::ParseRecursive(size_t i, const Name& view) {
  const size_t mark = ctes_.size();
  ctes_.Push(view.key.substr(view.key.rfind('.') + 1), i);
  i = Parse(i, Context::kQuery);
  ctes_.PopTo(mark);
  return i;
}

size_t QueryParser::ParseBracket(size_t i, Context context) {
  const size_t stop = Parse(i + 1, context);
  if (!tokens_.Is(stop, Kind::kClose)) names_.Expected("a closing bracket", stop);
  return tokens_.Next(i);
}

bool QueryParser::StartsQuery(size_t i) const {
  return tokens_.IsAny(i, kSelect, kWith, kFrom, kValues) ||
         (tokens_.Is(i, kTable) && tokens_.IsName(i + 1)) ||
         (dialect_.statement_subqueries && tokens_.IsAny(i, kPivot, kUnpivot));
}

bool QueryParser::StartsCtes(size_t i) const {
  return tokens_.Is(i, kWith) &&
         (FindCte(i + 1) || (tokens_.Is(i + 1, kRecursive) && FindCte(i + 2)));
}

bool QueryParser::StartsAnotherStatement(size_t i) const {
  switch (tokens_.keyword(i)) {
    case kInsert:
      return tokens_.IsAny(i + 1, kInto, kOverwrite);
    case kMerge:
    case kCopy:
      return tokens_.Is(i + 1, kInto);
    case kDelete:
      return tokens_.Is(i + 1, kFrom);
    case kUpdate: {
      if (!tokens_.IsName(i + 1) || tokens_.Is(i + 1, kSet)) return false;
      size_t next = i + 2;
      while (tokens_.Is(next, Kind::kDot)) next += 2;
      return tokens_.Is(next, kSet) || tokens_.Is(tokens_.Skip(next, kAs) + 1, kSet);
    }
    case kCreate:
      return tokens_.IsAny(i + 1, kTable, kView, "temp", "temporary") ||
             (tokens_.Is(i + 1, "or") && tokens_.Is(i + 2, "replace"));
    case kAlter:
    case kDrop:
    case kTruncate:
      return tokens_.IsAny(i + 1, kTable, kView);
    default:
      return false;
  }
}

// Returns `i` itself where another statement starts.
size_t QueryParser::Step(size_t i, Level& level) {
  switch (tokens_.kind(i)) {
    case Kind::kWord:
      return tokens_.Is(i, kNone) ? i + 1 : OnKeyword(i, level);
    case Kind::kOpen:
      if (tokens_.Is(i, '{') && level.clause == Clause::kStart &&
          level.context != Context::kExpression && !tokens_.Is(i - 1, Kind::kSymbol) &&
          !tokens_.Is(i - 2, Kind::kSymbol)) {
        diagnostics_.Warn(tokens_.offset(i), tokens_.text(i, tokens_.Next(i) - 1),
                          "stands for a query that is known only when the script runs");
      }
      correlated_.push_back(i);
      return tokens_.Next(i);
    case Kind::kComma:
      if (level.clause != Clause::kFrom || level.type_depth > 0) return i + 1;
      if (dialect_.trailing_commas &&
          (tokens_.IsStop(i + 1) || tokens_.Is(i + 1, kWhere) || tokens_.Is(i + 2, kBy))) {
        return i + 1;
      }
      return Relation(i + 1, level);
    case Kind::kSymbol:
      return OnSymbol(i, level);
    default:
      return i + 1;
  }
}

size_t QueryParser::OnSymbol(size_t i, Level& level) {
  if (tokens_.Is(i, ';')) names_.Expected("a closing bracket", i);
  if (tokens_.Is(i, '>') && level.type_depth > 0) --level.type_depth;
  if (tokens_.Is(i, '|') && tokens_.Is(i + 1, '>') && tokens_.Is(i + 2, Kind::kWord)) {
    level.clause = Clause::kOther;
    level.has_from = true;
    if (tokens_.Is(i + 2, kInsert)) return Insert(i + 2, level);
  }
  return i + 1;
}

size_t QueryParser::OnKeyword(size_t i, Level& level) {
  const bool at_start = level.clause == Clause::kStart;
  const bool in_from = level.clause == Clause::kFrom;
  const bool may_write = level.context == Context::kStatement && at_start && !level.is_query;
  switch (tokens_.keyword(i)) {
    case kSelect:
      if (tokens_.Is(i + 1, Kind::kEnd)) names_.Expected("a select list", i + 1);
      level.clause = Clause::kSelectList;
      level.select_list = i + 1;
      level.is_query = true;
      return i + 1;
    case kFrom:
      return OnFrom(i, level);
    case kWith:
      return OnWith(i, level);
    case kJoin:
      if (!level.has_from || level.clause == Clause::kSelectList) return i + 1;
      // DuckDB's JOIN BY (TYPE mark) t
      return Relation(tokens_.Is(i + 1, kBy) ? tokens_.Next(i + 2) : i + 1, level);
    case kApply:
      return in_from && tokens_.IsAny(i - 1, "cross", "outer") ? Relation(i + 1, level) : i + 1;
    case kUsing:
      return level.awaits_using && level.clause != Clause::kOther ? Relation(i + 1, level) : i + 1;
    case kInto:
      return level.clause == Clause::kSelectList ? SelectInto(i + 1) : i + 1;
    case kTable:
      return IsTableArgument(i, level) ? TableArgument(i) : i + 1;
    case kPivot:
    case kUnpivot:
      if (in_from && tokens_.Is(i + 1, '(')) {
        correlated_.push_back(i + 1);
        return Alias(tokens_.Next(i + 1), nullptr);
      }
      // DuckDB's statements of the same names.
      if (!at_start || level.context == Context::kExpression || !(may_write || StartsQuery(i))) {
        return i + 1;
      }
      i = Relation(i + 1, level);
      level.clause = Clause::kOther;
      return i;
    case kAs:
      // Even a reserved word can be a column's alias.
      if (level.clause == Clause::kSelectList && tokens_.Is(i + 1, Kind::kWord) &&
          (!tokens_.Is(i + 1, kFrom) || tokens_.IsAny(i + 2, Kind::kComma, kFrom) ||
           tokens_.IsStop(i + 2))) {
        return i + 2;
      }
      return i + 1;
    case kUnion:
    case kIntersect:
    case kExcept:
    case kMinus:
      if (IsSetOperator(i)) {
        EndSelect(level);
        level.clause = Clause::kStart;
        level.is_query = true;
      }
      return i + 1;
    case kArray:
    case kMap:
    case kStruct:
      if (in_from && tokens_.Is(i + 1, '<') && tokens_.IsName(i + 2) &&
          !tokens_.Is(i + 3, Kind::kDot)) {
        ++level.type_depth;
      }
      break;
    case kSet:
      if (level.awaits_set) {
        level.awaits_set = false;
        level.clause = Clause::kSelectList;
        return i + 1;
      }
      break;
    case kInsert:
      if (may_write || (level.from_first && StartsAnotherStatement(i))) return Insert(i, level);
      break;
    case kUpdate:
    case kDelete:
    case kMerge:
      if (may_write) return Change(i, level);
      break;
    default:
      break;
  }
  if (EndsFromClause(i) && (in_from || tokens_.Is(i, kWhere)) && !at_start) {
    level.clause = Clause::kOther;
  }
  // In "SELECT a, delete FROM t" the word is a column.
  const bool column = level.clause == Clause::kSelectList &&
                      (tokens_.Is(i, kDelete) || tokens_.IsAny(i - 1, kSelect, Kind::kComma));
  return !column && StartsAnotherStatement(i) ? i : i + 1;
}

size_t QueryParser::OnFrom(size_t i, Level& level) {
  const bool comparison = tokens_.Is(i - 1, kDistinct) && tokens_.IsAny(i - 2, "is", kNot);
  const bool nth_value = tokens_.Is(i - 1, Kind::kClose) && tokens_.IsAny(i + 1, "first", "last") &&
                         tokens_.IsAny(i + 2, "over", "ignore", "respect");
  // Spark lets a column be called "from".
  const bool column = tokens_.IsAny(i - 1, kSelect, kDistinct, kWhen, Kind::kComma) &&
                      tokens_.IsAny(i + 1, Kind::kComma, kAs, kFrom, '=');
  if (comparison || nth_value || column) return i + 1;
  if (level.clause == Clause::kStart && (level.is_query || level.context != Context::kExpression)) {
    level.from_first = level.context == Context::kStatement;
  } else if (level.clause != Clause::kSelectList) {
    return i + 1;
  }
  level.is_query = true;
  return Relation(i + 1, level);
}

size_t QueryParser::OnWith(size_t i, Level& level) {
  if (level.clause == Clause::kFrom && tokens_.Is(i - 1, "start")) level.clause = Clause::kOther;
  if (!StartsCtes(i)) return i + 1;
  const bool recursive = !FindCte(i + 1);
  const size_t first = i + (recursive ? 2 : 1);

  // All are declared first, each with the token from which it is visible.
  std::vector<size_t> bodies;
  for (i = first;; i = FindCte(i + 1) ? i + 1 : tokens_.Skip(i + 1, kRecursive)) {
    const std::optional<Cte> cte = FindCte(i);
    if (!cte) {
      // Snowflake and BigQuery forgive a comma after the last one.
      if (!StartsQuery(i)) names_.Expected("a CTE, as in name AS (SELECT ...)", i);
      break;
    }
    ctes_.Push(names_.Key(cte->name),
               recursive && dialect_.forward_ctes ? first : RecursionStart(*cte, recursive));
    bodies.push_back(cte->body);
    i = cte->end;
    if (!tokens_.Is(i, Kind::kComma)) break;
  }
  if (tokens_.IsStop(i)) names_.Expected("a query after the CTEs", i);
  for (const size_t body : bodies) ParseBracket(body, Context::kStatement);
  level.clause = Clause::kStart;
  if (level.context != Context::kStatement) level.is_query = true;
  return i;
}

// name [(columns)] [USING KEY (columns)] AS [[NOT] MATERIALIZED] (body) [SEARCH ...] [CYCLE ...]
std::optional<QueryParser::Cte> QueryParser::FindCte(size_t i) const {
  if (!tokens_.IsName(i) && !tokens_.Is(i, Kind::kNumber)) return std::nullopt;
  size_t body = i + 1;
  if (tokens_.Is(body, '(') && !tokens_.IsAny(body + 1, kSelect, kWith)) body = tokens_.Next(body);
  if (tokens_.Is(body, kUsing) && tokens_.Is(body + 1, "key")) body = tokens_.Next(body + 2);
  if (tokens_.Is(body, "max") && tokens_.Is(body + 1, "recursion")) body += 4;
  if (tokens_.Is(body, kAs)) {
    body = tokens_.Skip(tokens_.Skip(body + 1, kNot), "materialized");
  } else if (!tokens_.IsAny(body + 1, kSelect, kWith)) {  // Spark does without AS.
    return std::nullopt;
  }
  if (!tokens_.Is(body, '(')) return std::nullopt;

  size_t end = tokens_.Next(body);
  if (tokens_.Is(end, "search")) end = tokens_.Find(end, kSet, kWith);
  if (tokens_.Is(end, kSet) && tokens_.IsName(end + 1)) end += 2;
  if (tokens_.Is(end, "cycle")) end = tokens_.Find(end, kUsing, kWith);
  if (tokens_.Is(end, kUsing) && tokens_.IsName(end + 1)) end += 2;
  return Cte{.name = i, .body = body, .end = end};
}

// The token from which a CTE's name means the CTE: its UNION if it may recurse, or else its end.
size_t QueryParser::RecursionStart(const Cte& cte, bool recursive) const {
  if (!recursive && !dialect_.implicit_recursion) return cte.end;
  size_t i = cte.body + 1;
  while (tokens_.Is(i, '(') && tokens_.Is(tokens_.Next(i), Kind::kClose)) ++i;
  for (i = tokens_.Find(i, kUnion); !tokens_.IsStop(i); i = tokens_.Find(i + 1, kUnion)) {
    if (recursive || tokens_.Is(i + 1, kAll)) return i;
  }
  return cte.end;
}

// Not so in "SELECT * EXCEPT (a)", nor where MINUS is a name.
bool QueryParser::IsSetOperator(size_t i) const {
  if (tokens_.IsAny(i, kUnion, kIntersect)) return true;
  return tokens_.IsAny(i + 1, kAll, kDistinct) || StartsQuery(i + 1) ||
         (tokens_.Is(i + 1, '(') && (StartsQuery(i + 2) || tokens_.Is(i + 2, '(')));
}

// Whether the keyword at `i` starts a clause whose commas bring no table.
bool QueryParser::EndsFromClause(size_t i) const {
  switch (tokens_.keyword(i)) {
    case kWhere:
    case kHaving:
      return true;
    case kBy:  // GROUP BY, ORDER BY, CLUSTER BY, CONNECT BY and the like.
      return tokens_.Is(i - 1, Kind::kWord);
    case kLimit:
    case kQualify:
    case kReturning:
      // Not where it is an alias, or a column in a join's condition.
      return !tokens_.IsAny(i + 1, Kind::kComma, kOn, kUsing) &&
             !tokens_.IsAny(i - 1, Kind::kSymbol, kOn, kNot, kWhen, kThen, "and", "or", "else");
    case kMap:
    case kReduce:  // Hive's MAP a, b USING 'script'
      return tokens_.IsName(i + 1) && tokens_.IsAny(i + 2, Kind::kComma, Kind::kDot, kUsing);
    case kWindow:
      return tokens_.Is(i + 2, kAs);
    case kLateral:
      return tokens_.Is(i + 1, kView);
    case kFor:
      return tokens_.IsAny(i + 1, kUpdate, "share", "no", "key", "xml", "json");
    case kOn:
      return (tokens_.Is(i + 1, "conflict") && tokens_.IsAny(i + 2, '(', kOn, "do")) ||
             (tokens_.Is(i + 1, "duplicate") && tokens_.Is(i + 2, "key"));
    case kWhen:
      return tokens_.Is(tokens_.Skip(i + 1, kNot), "matched");
    default:
      return false;
  }
}

// Parses the brackets that waited for this SELECT, and forgets its aliases.
void QueryParser::EndSelect(const Level& level) {
  for (size_t n = level.correlated; n < correlated_.size() && diagnostics_.ok(); ++n) {
    const size_t open = correlated_[n];
    // The FROM of TRIM(FROM x) starts no query.
    const bool query = tokens_.Is(open, '(') && StartsQuery(open + 1) &&
                       tokens_.IsAny(open + 1, kFrom, kPivot, kUnpivot) &&
                       !tokens_.IsAny(open - 1, "trim", "substring") &&
                       (tokens_.IsName(open + 2) || tokens_.IsAny(open + 2, Kind::kString, '(')) &&
                       !tokens_.IsAny(open + 2, "is", "in", kNot, kLike);
    ParseBracket(open, query ? Context::kQuery : Context::kExpression);
  }
  correlated_.resize(level.correlated);
  aliases_.PopTo(level.aliases);
  for (size_t n = level.derived; n < derived_.size() && diagnostics_.ok(); ++n) {
    ParseBracket(derived_[n], Context::kQuery);
  }
  derived_.resize(level.derived);
}

}  // namespace tollkeeper::lineage
