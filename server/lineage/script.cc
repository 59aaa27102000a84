#include "server/lineage/script.h"

#include <algorithm>

namespace tollkeeper::lineage {

using enum Keyword;
using Context = QueryParser::Context;

void ScriptParser::Parse() {
  for (size_t i = 0; !tokens_.Exhausted(i) && diagnostics_.ok();) {
    if (tokens_.Is(i, Kind::kEnd)) {
      ++i;
      continue;
    }
    i = std::max(Statement(i), tokens_.Next(i));
    ledger_.EndStatement();
  }
  if (!saw_sql_) diagnostics_.Refuse("the SQL is empty: it has no statement");
}

size_t ScriptParser::Statement(size_t i) {
  std::optional<size_t> end = DataStatement(i);
  if (!end) end = ControlFlow(i);
  if (!end) end = OtherStatement(i);
  if (!end) end = Unknown(i);
  saw_sql_ = true;
  saw_declare_ |= tokens_.Is(i, "declare");
  return *end;
}

std::optional<size_t> ScriptParser::DataStatement(size_t i) {
  switch (tokens_.keyword(i)) {
    case kSelect:
    case kFrom:
    case kValues:
    case kTable:
    case kPivot:
    case kUnpivot:
    case kInsert:
    case kUpdate:
    case kDelete:
    case kMerge:
      return queries_.Parse(i, Context::kStatement);
    case kWith:
      return With(i);
    case kCreate:
      return Create(i);
    case kAlter:
      return Alter(i);
    case kDrop:
      return Drop(i);
    case kTruncate:
      return Truncate(i + 1);
    case kCopy:
      return Copy(i);
    default:
      break;
  }
  size_t inner = i;
  while (tokens_.Is(inner, '(')) ++inner;
  if (inner > i && queries_.StartsQuery(inner)) return queries_.Parse(i, Context::kQuery);
  if (tokens_.Is(i, "replace") && tokens_.Is(i + 1, kTable)) return Create(i);
  if (tokens_.Is(i, "cache")) return Cache(i + 1);
  if (tokens_.Is(i, "load")) return Load(i);
  if (tokens_.Is(i, "explain")) return Explain(i + 1);
  if (tokens_.Is(i, "export") && tokens_.Is(i + 1, "data")) {
    return TableDefinition(i + 2, nullptr);
  }
  if (tokens_.Is(i, "unload") && tokens_.Is(i + 1, '(') && queries_.StartsQuery(i + 2)) {
    return Scan(i + 1);
  }
  return std::nullopt;
}

// Takes only the words that wrap statements, as IF ... THEN does. Those inside are then parsed as
// if they all ran, in order.
std::optional<size_t> ScriptParser::ControlFlow(size_t i) {
  if (tokens_.IsName(i) && tokens_.Is(i + 1, ':')) {
    if (tokens_.Is(i + 2, '=')) return Scan(i + 3);
    if (tokens_.IsAmong(i + 2, {"begin", "loop", "while", "repeat", "for"})) return i + 2;
  }
  const bool conditional = tokens_.IsAny(i, kIf, kCase, kFor, "while");
  const size_t body = conditional ? tokens_.Find(i + 1, kThen, "do", "loop") : i;
  if (OpensBlock(i) || tokens_.IsAny(i, "loop", "repeat") ||
      (conditional && !tokens_.IsStop(body))) {
    if (block_depth_++ == 0) {
      Warn(i, "starts a block, which was read as if each of its statements ran once, in order");
    }
    return conditional ? Condition(i + 1)
                       : tokens_.Skip(tokens_.Skip(i + 1, kNot, "atomic"), "atomic");
  }
  if (block_depth_ == 0) return std::nullopt;
  if (tokens_.IsAny(i, "elseif", "elsif", kWhen, "exception", "until")) return Condition(i + 1);
  if (tokens_.Is(i, "else")) return i + 1;
  if (tokens_.Is(i, kEnd)) {
    --block_depth_;
    return Scan(i + 1);
  }
  return std::nullopt;
}

std::optional<size_t> ScriptParser::OtherStatement(size_t i) {
  if (tokens_.IsAmong(i, {"set", "declare", "let", "assert", "return", "raise", "open"})) {
    return Scan(i + 1);
  }
  if (tokens_.IsAmong(i, {"grant", "revoke", "deny", "show", "describe", "desc", "prepare"})) {
    return tokens_.FindStop(i);
  }
  if (tokens_.Is(i, "refresh") && tokens_.IsAny(i + 1, "materialized", "streaming")) {
    Warn(i, "rewrites a view from tables that the script does not name");
    return Ignore(i + 1);
  }
  if (tokens_.IsAmong(
          i, {"abort",      "add",      "analyse",   "analyze",  "attach",  "begin",   "break",
              "checkpoint", "clear",    "close",     "cluster",  "comment", "commit",  "continue",
              "deallocate", "detach",   "discard",   "end",      "fetch",   "fsck",    "get",
              "install",    "iterate",  "leave",     "list",     "listen",  "lock",    "ls",
              "move",       "msck",     "notify",    "optimize", "pragma",  "put",     "reassign",
              "refresh",    "reindex",  "release",   "remove",   "reorg",   "repair",  "reset",
              "rm",         "rollback", "savepoint", "security", "start",   "uncache", "undrop",
              "unlisten",   "unset",    "use",       "vacuum"})) {
    return Ignore(i + 1);
  }
  if (tokens_.IsAny(i, "execute", "exec", "unload")) {
    Warn(i, kRunsDynamicSql);
    return Scan(i + 1);
  }
  if (tokens_.Is(i, "call") ||
      (tokens_.Is(i, "do") && tokens_.IsAny(i + 1, Kind::kString, ':', "language"))) {
    Warn(i, kRunsProcedure);
    return Scan(i + 1);
  }
  if (tokens_.Is(i, Kind::kCommand)) {
    const std::string_view command = tokens_.text(i).substr(0, tokens_.text(i).find(' '));
    if (command == "\\i" || command == "\\ir" || command.starts_with("\\include") ||
        command == "\\gexec" || command == "\\!") {
      Warn(i, "runs other SQL, whose tables are not listed");
    }
    return i + 1;
  }
  return std::nullopt;
}

// SQL that is new to us gets a warning, and text that does not look like SQL is refused.
size_t ScriptParser::Unknown(size_t i) {
  const bool has_verb =
      tokens_.Is(i, Kind::kWord) &&
      (tokens_.IsAmong(i + 1, {"table", "view", "into", "database", "schema"}) ||
       tokens_.IsAmong(i, {"apply",   "backup",     "cancel",    "compute", "connect",  "convert",
                           "dfs",     "export",     "flush",     "force",   "generate", "go",
                           "import",  "invalidate", "kill",      "print",   "reload",   "rename",
                           "restore", "source",     "summarize", "sync",    "unlock",   "upsert"}));
  // Procedural code, placeholders and commands for a client take too many forms to list.
  const bool in_script = block_depth_ > 0 || saw_declare_ ||
                         (saw_sql_ && (!tokens_.Is(i, kNone) || tokens_.Is(i, Kind::kSymbol))) ||
                         (saw_sql_ && names_.StartsVariable(i)) || tokens_.Is(i, '!');
  if (!has_verb && !in_script) names_.Expected("a SQL statement", i);
  Warn(i, kIsUnknown);
  return tokens_.FindStop(i);
}

size_t ScriptParser::With(size_t i) {
  if (tokens_.Is(i + 2, kAs) && tokens_.Is(i + 3, "procedure")) {
    Warn(i, kRunsProcedure);
    return RoutineEnd(i);
  }
  // Trino's WITH FUNCTION and WITH SESSION come before a query.
  if (tokens_.IsAny(i + 1, "function", "session") && tokens_.IsName(i + 2)) return Scan(i + 2);
  if (!queries_.StartsCtes(i)) names_.Expected("a CTE, as in name AS (SELECT ...)", i + 1);
  return queries_.Parse(i, Context::kStatement);
}

size_t ScriptParser::Truncate(size_t i) {
  i = tokens_.Skip(tokens_.Skip(i, "materialized", kView), kTable);
  for (i = tokens_.Skip(i, kIf, "exists"); diagnostics_.ok(); ++i) {
    const Name name = names_.Read(tokens_.IsName(i + 1) ? tokens_.Skip(i, kOnly) : i);
    if (names_.Accept(name)) ledger_.Write(name);
    i = tokens_.Skip(name.end, '*');
    if (!tokens_.Is(i, Kind::kComma)) break;
  }
  return Ignore(i);
}

// COPY INTO target FROM source, or COPY table-or-query FROM|TO file.
size_t ScriptParser::Copy(size_t i) {
  if (tokens_.Is(i + 1, '(')) return Ignore(queries_.ParseBracket(i + 1, Context::kStatement));
  if (tokens_.Is(i + 1, "files") && tokens_.Is(i + 2, kInto)) return Scan(i + 3);
  if (tokens_.Is(i + 1, kFrom)) {
    Warn(i, kCopiesUnnamed);
    return Ignore(i + 1);
  }
  const bool into = tokens_.Is(i + 1, kInto);
  const Name name = names_.Read(into ? i + 2 : tokens_.Skip(i + 1, "binary"));
  const bool table = names_.Accept(name);
  const size_t direction = tokens_.Find(name.end, kFrom, "to");
  if (tokens_.IsStop(direction) && !into) names_.Expected("FROM or TO", direction);
  if (table && tokens_.Is(direction, "to")) {
    ledger_.Read(name);
  } else if (table) {
    ledger_.Write(name);
  }
  if (tokens_.IsStop(direction)) return direction;
  const bool unloads_table =
      into && name.form == Name::Form::kFile && !tokens_.Is(direction + 1, '(');
  return Scan(unloads_table ? ReadTable(direction + 1) : direction + 1);
}

// LOAD DATA ... INTO|OVERWRITE [TEMP] [TABLE] name. Any other LOAD loads a library.
size_t ScriptParser::Load(size_t i) {
  if (!tokens_.Is(i + 1, "data")) return Ignore(i + 1);
  i = tokens_.Skip(tokens_.Skip(tokens_.Find(i, kInto, kOverwrite), kOverwrite), kInto);
  const bool temporary = tokens_.IsAny(i, "temp", "temporary") && tokens_.Is(i + 1, kTable);
  const Name name = names_.Read(temporary ? i + 2 : tokens_.Skip(i, kTable));
  if (!names_.Accept(name)) return Ignore(name.end);
  if (temporary) {
    ledger_.Create(name, /*temporary=*/true);
  } else {
    ledger_.Write(name);
  }
  return Ignore(name.end);
}

// Only EXPLAIN ANALYZE runs its statement, which is then left to be parsed as the next one.
size_t ScriptParser::Explain(size_t i) {
  if (tokens_.IsAny(i, "analyze", "analyse")) return tokens_.Skip(i + 1, "verbose");
  if (tokens_.Is(i, '(') && !queries_.StartsQuery(i + 1)) {
    const size_t option = tokens_.Find(i + 1, "analyze", "analyse");
    if (!tokens_.IsStop(option) && !tokens_.IsAny(option + 1, "false", "off"))
      return tokens_.Next(i);
  }
  return tokens_.FindStop(i);
}

// Finds the subqueries of a condition, and passes the THEN, DO or LOOP that ends it.
size_t ScriptParser::Condition(size_t i) {
  for (size_t cases = 0; !tokens_.IsStop(i) && diagnostics_.ok(); i = tokens_.Next(i)) {
    if (tokens_.Is(i, Kind::kOpen)) queries_.ParseBracket(i, Context::kExpression);
    if (tokens_.Is(i, kCase)) ++cases;
    if (tokens_.Is(i, kSelect)) return Scan(i);
    if (cases == 0 && tokens_.Is(i, kEnd)) return i;
    if (cases == 0 && tokens_.IsAny(i, kThen, "do", "loop")) return i + 1;
    if (tokens_.Is(i, kEnd)) --cases;
  }
  return i;
}

// The other BEGIN starts a transaction.
bool ScriptParser::OpensBlock(size_t i) const {
  return tokens_.Is(i, "begin") && !tokens_.Is(i - 1, Kind::kDot) && !tokens_.IsStop(i + 1) &&
         !tokens_.IsAmong(i + 1, {"transaction", "tran", "work", "isolation", "read", "name",
                                  "deferrable", "deferred", "immediate", "exclusive"});
}

size_t ScriptParser::Ignore(size_t i) const {
  for (; !tokens_.IsStop(i); i = tokens_.Next(i)) {
    const bool privilege = tokens_.IsAny(i - 1, kFor, "grant", Kind::kComma);
    if (tokens_.Is(i, kSelect) && !privilege) break;
    if (queries_.StartsCtes(i) || queries_.StartsAnotherStatement(i)) break;
  }
  return i;
}

void ScriptParser::Warn(size_t i, std::string_view predicate) {
  constexpr size_t kMaxTokens = 6;
  size_t last = i;
  while (last + 1 < i + kMaxTokens && !tokens_.IsAny(last + 1, Kind::kEnd, Kind::kOpen)) ++last;
  diagnostics_.Warn(tokens_.offset(i), tokens_.text(i, last), predicate);
}

}  // namespace tollkeeper::lineage
