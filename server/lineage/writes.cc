// The heads of the statements that change rows. The walk in query.cc takes the rest of each.
#include <utility>

#include "server/lineage/query.h"

namespace tollkeeper::lineage {

using enum Keyword;

// INSERT [OR REPLACE] [OVERWRITE] [INTO] [TABLE] name, or a directory, or several tables.
size_t QueryParser::Insert(size_t i, Level& level) {
  level.is_query = true;
  level.clause = Clause::kStart;
  ++i;
  if (tokens_.Is(i, "or")) i += 2;
  if (tokens_.Is(i + 1, kInto)) i = tokens_.Skip(i, "ignore");
  i = tokens_.Skip(tokens_.Skip(i, kWith, "schema", "evolution"), kOverwrite);
  if (tokens_.IsAny(i, kAll, "first") && tokens_.IsAny(i + 1, kInto, kWhen)) return InsertMany(i);
  if (const size_t next = tokens_.Skip(i, "local");
      tokens_.Is(i - 1, kOverwrite) && tokens_.Is(next, "directory")) {
    return next + 1;
  }
  const Name name = names_.Read(tokens_.Skip(tokens_.Skip(i, kInto), kTable));
  if (names_.Accept(name)) ledger_.Write(name);
  if (tokens_.IsStop(name.end)) names_.Expected("the rows to insert", name.end);
  return name.end;
}

// Snowflake's INSERT ALL and INSERT FIRST, up to their query.
size_t QueryParser::InsertMany(size_t i) {
  while (!tokens_.IsStop(i) && !tokens_.IsAny(i, kSelect, kWith) && diagnostics_.ok()) {
    if (tokens_.Is(i, kInto)) {
      const Name name = names_.Read(i + 1);
      if (names_.Accept(name)) ledger_.Write(name);
      i = name.end;
    } else {
      if (tokens_.Is(i, Kind::kOpen)) correlated_.push_back(i);
      i = tokens_.Next(i);
    }
  }
  return i;
}

// UPDATE name, DELETE [FROM] name, or MERGE [INTO] name.
size_t QueryParser::Change(size_t i, Level& level) {
  const Keyword verb = tokens_.keyword(i++);
  const bool bare_delete = verb == kDelete && !tokens_.Is(i, kFrom);
  if (verb == kDelete) i = tokens_.Skip(i, kFrom);
  if (verb == kMerge) i = tokens_.Skip(tokens_.Skip(i, kWith, "schema", "evolution"), kInto);
  if (tokens_.IsName(i + 1) && !tokens_.Is(i + 1, kSet)) i = tokens_.Skip(i, kOnly);

  Name name = names_.Read(i);
  i = Alias(name.end, &name);
  level.verb = verb;
  level.is_query = true;
  level.has_from = true;
  level.awaits_set = verb == kUpdate;
  level.awaits_using = verb != kUpdate;
  // A DELETE may have a FROM of its own, and MySQL's UPDATE joins before SET.
  level.clause = verb == kDelete ? Clause::kSelectList : Clause::kFrom;
  if (const size_t next = tokens_.IsName(i) ? i + 1 : i;
      bare_delete && !tokens_.IsStop(next) && !tokens_.IsAny(next, kWhere, kFrom, kUsing)) {
    names_.Expected("WHERE", next);
  }

  if (!names_.Accept(name)) return i;
  if (dialect_.alias_targets && name.parts == 1 && (verb == kUpdate || bare_delete)) {
    EndChange();
    target_ = std::move(name);
  } else {
    ledger_.Write(name);
  }
  return i;
}

void QueryParser::EndChange() {
  if (target_) ledger_.Write(*target_);
  target_.reset();
}

// INTO [TEMPORARY | UNLOGGED] [TABLE] name
size_t QueryParser::SelectInto(size_t i) {
  if (dialect_.into_variables || tokens_.IsAny(i, ':', '@', "outfile")) return i;
  bool temporary = false;
  while (tokens_.IsAmong(i, {"global", "local", "temp", "temporary", "unlogged", "table"}) &&
         tokens_.IsName(i + 1)) {
    temporary |= tokens_.IsAny(i++, "temp", "temporary");
  }
  const Name name = names_.Read(i);
  if (names_.Accept(name)) ledger_.Create(name, temporary);
  return name.end;
}

}  // namespace tollkeeper::lineage
