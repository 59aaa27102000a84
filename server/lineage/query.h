// Finds the tables of queries and of the statements that change rows.
//
// It parses only what places a table: WITH, FROM, JOIN and the heads of statements. Everything else
// is walked for brackets and for the words that end a clause, so an unknown function, operator or
// option costs nothing.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "server/lineage/diagnostics.h"
#include "server/lineage/dialect.h"
#include "server/lineage/ledger.h"
#include "server/lineage/names.h"
#include "server/lineage/scope.h"
#include "server/lineage/tokens.h"

namespace tollkeeper::lineage {

// Methods take the index of the token where their piece starts, and return the index after it.
class QueryParser {
 public:
  // What a run of tokens may be.
  enum class Context {
    kStatement,   // A query, or INSERT, UPDATE, DELETE or MERGE.
    kQuery,       // A query, which may start with FROM.
    kJoin,        // What brackets hold in a FROM clause.
    kExpression,  // Anything else. FROM places a table only after a SELECT.
  };

  QueryParser(const Tokens& tokens, const Dialect& dialect, Ledger& ledger,
              Diagnostics& diagnostics)
      : tokens_(tokens),
        dialect_(dialect),
        ledger_(ledger),
        diagnostics_(diagnostics),
        names_(tokens, dialect, diagnostics) {}

  // Parses up to a closing bracket or the end of the statement. A missing semicolon is forgiven:
  // it also stops where another statement plainly starts.
  size_t Parse(size_t i, Context context);
  // The same for the query of a CREATE RECURSIVE VIEW, in which `view` is not a table.
  size_t ParseRecursive(size_t i, const Name& view);
  // Parses what the bracket at `i` holds.
  size_t ParseBracket(size_t i, Context context);

  bool StartsQuery(size_t i) const;
  bool StartsCtes(size_t i) const;
  bool StartsAnotherStatement(size_t i) const;

 private:
  enum class Clause {
    kStart,       // Before a query's SELECT or FROM.
    kSelectList,  // Or the SET list of an UPDATE: a FROM may follow.
    kFrom,        // A comma brings another table.
    kOther,
  };

  // The state of one call of Parse.
  struct Level {
    Context context;
    Clause clause = Clause::kStart;
    Keyword verb = Keyword::kNone;  // UPDATE, DELETE or MERGE.
    bool is_query = false;          // It has had a SELECT, or the head of a statement.
    bool has_from = false;          // So JOIN is a keyword.
    bool from_first = false;        // So INSERT continues it, as in Hive.
    bool awaits_using = false;      // In DELETE and MERGE.
    bool awaits_set = false;        // In UPDATE.
    size_t select_list = 0;         // Where the last one began.
    size_t type_depth = 0;          // Within STRUCT<...>, commas bring no table.
    // The sizes of the stacks below when it began.
    size_t ctes, aliases, correlated, derived;
  };

  struct Cte {
    size_t name;
    size_t body;  // Its opening bracket.
    size_t end;
  };

  // query.cc
  size_t Step(size_t i, Level& level);
  size_t OnKeyword(size_t i, Level& level);
  size_t OnSymbol(size_t i, Level& level);
  size_t OnFrom(size_t i, Level& level);
  size_t OnWith(size_t i, Level& level);
  std::optional<Cte> FindCte(size_t i) const;
  size_t RecursionStart(const Cte& cte, bool recursive) const;
  bool IsSetOperator(size_t i) const;
  bool EndsFromClause(size_t i) const;
  void EndSelect(const Level& level);

  // relations.cc
  size_t Relation(size_t i, Level& level);
  size_t BracketedRelation(size_t i);
  size_t NamedRelation(size_t i, const Level& level);
  bool IsTableArgument(size_t i, const Level& level) const;
  size_t TableArgument(size_t i);
  size_t InlineRows(size_t i);
  size_t Alias(size_t i, const Name* table);
  void Read(const Name& name);
  void WarnOfStray(std::optional<size_t> i);

  // writes.cc
  size_t Insert(size_t i, Level& level);
  size_t InsertMany(size_t i);
  size_t Change(size_t i, Level& level);
  size_t SelectInto(size_t i);
  void EndChange();

  const Tokens& tokens_;
  const Dialect& dialect_;
  Ledger& ledger_;
  Diagnostics& diagnostics_;
  const NameReader names_;

  Scope ctes_;
  Scope aliases_;
  // Brackets wait for the end of their SELECT, because a subquery in the select list sees aliases
  // that are declared after it, and one in FROM does not see those declared before it.
  std::vector<size_t> correlated_;
  std::vector<size_t> derived_;
  // The target of an UPDATE or DELETE, while it may still turn out to be an alias.
  std::optional<Name> target_;
};

}  // namespace tollkeeper::lineage
