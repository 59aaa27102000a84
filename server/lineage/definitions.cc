// CREATE, ALTER and DROP.
#include "server/lineage/script.h"

namespace tollkeeper::lineage {

using enum Keyword;
using Context = QueryParser::Context;

size_t ScriptParser::Create(size_t i) {
  // Modifiers are many and differ by dialect, so look for the first word that names an object.
  constexpr size_t kMaxModifiers = 8;
  for (size_t object = i + 1; object <= i + kMaxModifiers && !tokens_.IsStop(object); ++object) {
    if (tokens_.IsAny(object, "function", "macro") ||
        (tokens_.Is(object, kTable) && tokens_.Is(object + 1, "function") &&
         tokens_.IsName(object + 2))) {
      return CreateFunction(i);
    }
    if (tokens_.IsAny(object, kTable, kView)) {
      if (tokens_.Is(object - 1, "semantic")) break;
      return CreateTable(i, object);
    }
    if (tokens_.Is(object, "model")) return TableDefinition(object + 1, nullptr);
    if (tokens_.IsAmong(object,
                        {"procedure", "proc", "task", "pipe", "trigger", "rule", "alert"})) {
      Warn(i, kDefinesCode);
      return RoutineEnd(object);
    }
    if (tokens_.IsAny(object, "schema", "database")) {
      if (const size_t more = tokens_.Find(object, "clone", kCreate); tokens_.Is(more, "clone")) {
        Warn(i, kCopiesUnnamed);
      }
      return Ignore(object);
    }
    if (tokens_.IsAmong(
            object,
            {"aggregate",   "cast",      "catalog",   "collation",  "connection", "conversion",
             "domain",      "extension", "format",    "group",      "index",      "integration",
             "language",    "location",  "monitor",   "namespace",  "operator",   "policy",
             "publication", "role",      "search",    "secret",     "sequence",   "server",
             "share",       "stage",     "streamlit", "statistics", "stream",     "tablespace",
             "tag",         "type",      "user",      "volume",     "warehouse",  "widget",
             "wrapper"})) {
      return Ignore(object);
    }
  }
  if (tokens_.IsStop(i + 1)) names_.Expected("what to create", i + 1);
  Warn(i, kIsUnknown);
  return tokens_.FindStop(i);
}

size_t ScriptParser::CreateTable(size_t i, size_t object) {
  bool temporary = false;
  bool global = false;
  for (; i < object; ++i) {
    temporary |= tokens_.IsAny(i, "temp", "temporary", "volatile");
    global |= tokens_.Is(i, "global");
  }
  Name name = names_.Read(tokens_.Skip(object + 1, kIf, kNot, "exists"));
  if (names_.Accept(name)) {
    if (global && tokens_.Is(object, kView) && !dialect_.schema_temporaries) {
      name.key.insert(0, "global_temp.");  // Where Spark keeps such views.
    }
    ledger_.Create(name, temporary);
  }
  return TableDefinition(name.end, tokens_.Is(object - 1, kRecursive) ? &name : nullptr);
}

// What follows a new table's name: columns, options, and then a query or a table to copy.
size_t ScriptParser::TableDefinition(size_t i, const Name* recursive_view) {
  while (!tokens_.IsStop(i) && !queries_.StartsAnotherStatement(i) && diagnostics_.ok()) {
    const bool announced = tokens_.Is(i, kAs);
    if (announced ? queries_.StartsQuery(i + 1) || tokens_.Is(i + 1, '(') : StartsBareQuery(i)) {
      if (announced) ++i;
      return recursive_view ? queries_.ParseRecursive(i, *recursive_view)
                            : queries_.Parse(i, Context::kQuery);
    }
    if (announced && tokens_.IsStop(i + 1)) names_.Expected("a query", i + 1);
    if (announced &&
        (tokens_.IsAny(i + 1, "execute", '{', ':') || tokens_.text(i + 1).starts_with('$'))) {
      Warn(i + 1, kRunsDynamicSql);
    }
    const bool copies = tokens_.IsAny(i, kLike, "clone") ||
                        (tokens_.Is(i, kCopy) && !tokens_.IsAny(i + 1, "grants", "tags")) ||
                        (tokens_.Is(i, "of") && tokens_.Is(i - 1, "replica"));
    if (copies && !tokens_.Is(i - 1, kBy)) {
      i = ReadTable(i + 1);
    } else {
      i = tokens_.Is(i, '(') ? Columns(i) : tokens_.Next(i);
    }
  }
  return i;
}

// Spark and MySQL do without the AS before a new table's query.
bool ScriptParser::StartsBareQuery(size_t i) const {
  while (tokens_.Is(i, '(')) ++i;
  // WITH TAG (key = 'value') AS (...) has the shape of a CTE.
  return tokens_.Is(i, kSelect) ||
         (queries_.StartsCtes(i) &&
          (!tokens_.Is(i + 2, '(') || tokens_.IsAny(i + 4, Kind::kComma, Kind::kClose)));
}

// A list of columns, among which LIKE copies those of another table.
size_t ScriptParser::Columns(size_t i) {
  for (size_t item = i; !tokens_.IsStop(item); item = tokens_.Find(item + 1, Kind::kComma)) {
    if (tokens_.Is(item + 1, kLike) && tokens_.IsName(item + 2)) ReadTable(item + 2);
  }
  return tokens_.Next(i);
}

// A function whose body is plain SQL reads its tables, as a view does.
size_t ScriptParser::CreateFunction(size_t i) {
  const size_t body = tokens_.Find(i, kAs, "return", kBegin);
  if (tokens_.IsStop(body)) return body;
  if (tokens_.Is(body, kBegin) ||
      tokens_.IsAny(body + 1, Kind::kString, Kind::kQuoted, kBegin, "declare")) {
    // JavaScript in BigQuery cannot reach a table.
    const size_t language = tokens_.Find(i, "language");
    if (tokens_.IsStop(language) || !tokens_.Is(language + 1, "js")) Warn(i, kDefinesCode);
    return RoutineEnd(i);
  }
  const size_t query = queries_.StartsQuery(body + 2) ? tokens_.Skip(body + 1, kTable) : body + 1;
  return queries_.Parse(query, Context::kQuery);
}

// The end of a statement whose body may be a block, with semicolons of its own.
size_t ScriptParser::RoutineEnd(size_t i) const {
  size_t depth = 0;
  bool declaring = false;  // Snowflake's DECLARE section comes before the BEGIN.
  for (; !tokens_.Exhausted(i); i = tokens_.Next(i)) {
    if (tokens_.Is(i, Kind::kEnd) && depth == 0 && !declaring) break;
    if (depth == 0 && tokens_.Is(i, "declare")) declaring = true;
    if (OpensBlock(i)) declaring = false;
    if (OpensBlock(i) || (tokens_.Is(i, kCase) && !tokens_.Is(i - 1, kEnd))) ++depth;
    const bool ends_other = tokens_.IsAmong(i + 1, {"if", "loop", "while", "for", "repeat"});
    if (tokens_.Is(i, kEnd) && !ends_other && depth > 0) --depth;
  }
  return i;
}

// Spark's CACHE [LAZY] TABLE name [AS] query makes a temporary view.
size_t ScriptParser::Cache(size_t i) {
  i = tokens_.Skip(i, "lazy");
  if (!tokens_.Is(i, kTable)) return tokens_.FindStop(i);
  const Name name = names_.Read(i + 1);
  i = tokens_.Is(name.end, "options") ? tokens_.Next(name.end + 1) : name.end;
  if (!tokens_.IsAny(i, kAs, kSelect, kWith, '(')) return Ignore(i);
  if (names_.Accept(name)) ledger_.Create(name, /*temporary=*/true);
  return TableDefinition(i, nullptr);
}

size_t ScriptParser::Alter(size_t i) {
  if (tokens_.Is(i + 1, "task") && tokens_.Is(tokens_.Find(i, kAs), kAs)) {
    Warn(i, kDefinesCode);
    return RoutineEnd(i);
  }
  const size_t object = tokens_.IsAny(i + 1, kTable, kView) ? i + 1 : i + 2;
  if (!tokens_.IsAny(object, kTable, kView)) return tokens_.FindStop(i);
  const Name name = names_.Read(tokens_.Skip(tokens_.Skip(object + 1, kIf, "exists"), kOnly));
  const size_t action = name.end;
  if (tokens_.Is(object, kView) && tokens_.Is(action, kAs)) {
    if (names_.Accept(name)) ledger_.Write(name);
    return TableDefinition(action, nullptr);
  }
  const bool renames = tokens_.Is(action, "rename") && tokens_.Is(action + 1, "to");
  if (renames && ledger_.RenameTemporary(name, names_.Read(action + 2))) return Ignore(action);
  if (renames || tokens_.IsAmong(action, {"swap", "exchange", "append", "attach"})) {
    Warn(i, "moves rows from one table's name to another, which is not followed");
  }
  return Ignore(action);
}

size_t ScriptParser::Drop(size_t i) {
  i = tokens_.Skip(i + 1, "temporary");
  if (!tokens_.IsAny(i, kTable, kView)) return Ignore(i);
  for (i = tokens_.Skip(i + 1, kIf, "exists");; ++i) {
    const Name name = names_.Read(i);
    if (name.form == Name::Form::kTable) ledger_.Drop(name);
    i = name.end;
    if (!tokens_.Is(i, Kind::kComma)) return Ignore(i);
  }
}

size_t ScriptParser::ReadTable(size_t i) {
  const Name name = names_.Read(i);
  if (names_.Accept(name)) ledger_.Read(name);
  return name.end;
}

}  // namespace tollkeeper::lineage
