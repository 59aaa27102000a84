// Takes a script statement by statement. Queries and changes of rows go to the QueryParser.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "server/lineage/diagnostics.h"
#include "server/lineage/dialect.h"
#include "server/lineage/ledger.h"
#include "server/lineage/names.h"
#include "server/lineage/query.h"
#include "server/lineage/tokens.h"

namespace tollkeeper::lineage {

// Methods take the index of the token where their piece starts, and return the index after it.
class ScriptParser {
 public:
  ScriptParser(const Tokens& tokens, const Dialect& dialect, Ledger& ledger,
               Diagnostics& diagnostics)
      : tokens_(tokens),
        dialect_(dialect),
        ledger_(ledger),
        diagnostics_(diagnostics),
        names_(tokens, dialect, diagnostics),
        queries_(tokens, dialect, ledger, diagnostics) {}

  // Enters the whole script in the ledger, or else leaves a refusal in the diagnostics.
  void Parse();

 private:
  // How warnings end.
  static constexpr std::string_view kDefinesCode =
      "defines code that runs later, whose tables are not listed";
  static constexpr std::string_view kRunsDynamicSql =
      "runs dynamic SQL, whose tables are not listed";
  static constexpr std::string_view kRunsProcedure =
      "runs a procedure, whose tables are not listed";
  static constexpr std::string_view kCopiesUnnamed = "copies tables that the script does not name";
  static constexpr std::string_view kIsUnknown =
      "is an unknown statement, whose tables are not listed";

  // script.cc
  size_t Statement(size_t i);
  std::optional<size_t> DataStatement(size_t i);
  std::optional<size_t> ControlFlow(size_t i);
  std::optional<size_t> OtherStatement(size_t i);
  size_t Unknown(size_t i);
  size_t With(size_t i);
  size_t Truncate(size_t i);
  size_t Copy(size_t i);
  size_t Load(size_t i);
  size_t Explain(size_t i);
  size_t Condition(size_t i);
  bool OpensBlock(size_t i) const;
  // Finds the subqueries in the rest of a statement.
  size_t Scan(size_t i) { return queries_.Parse(i, QueryParser::Context::kExpression); }
  // Passes over the rest of a statement.
  size_t Ignore(size_t i) const;
  // Warns of the statement at `i`, quoting its start.
  void Warn(size_t i, std::string_view predicate);

  // definitions.cc
  size_t Create(size_t i);
  size_t CreateTable(size_t i, size_t object);
  size_t TableDefinition(size_t i, const Name* recursive_view);
  bool StartsBareQuery(size_t i) const;
  size_t Columns(size_t i);
  size_t CreateFunction(size_t i);
  size_t RoutineEnd(size_t i) const;
  size_t Cache(size_t i);
  size_t Alter(size_t i);
  size_t Drop(size_t i);
  size_t ReadTable(size_t i);

  const Tokens& tokens_;
  const Dialect& dialect_;
  Ledger& ledger_;
  Diagnostics& diagnostics_;
  const NameReader names_;
  QueryParser queries_;

  bool saw_sql_ = false;
  bool saw_declare_ = false;
  size_t block_depth_ = 0;
};

}  // namespace tollkeeper::lineage
