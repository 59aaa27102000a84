#include "server/sessions/terms.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "server/core/error.h"
#include "server/store/request.h"

namespace tollkeeper::sessions {
namespace {

std::string FormatWord(v1::Format format) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::Format_Name(format), "FORMAT_"));
}

}  // namespace

absl::Status Fits(const v1::Contract& contract, const v1::Session& session,
                  bool context_may_follow) {
  if (contract.format() != v1::FORMAT_UNSPECIFIED && contract.format() != session.format()) {
    return Error(v1::CONTRACT_VIOLATION, absl::StrCat("the contract of ", session.table(),
                                                      " asks for ", FormatWord(contract.format()),
                                                      ", not ", FormatWord(session.format())));
  }
  const Context& context = session.context();
  if (!contract.has_context_keys() || session.dry_run() ||
      (context_may_follow && context.empty())) {
    return absl::OkStatus();
  }
  const auto& wanted = contract.context_keys().keys();
  if (std::cmp_equal(wanted.size(), context.size()) &&
      std::ranges::all_of(wanted, [&](const std::string& key) { return context.contains(key); })) {
    return absl::OkStatus();
  }
  return Error(
      v1::CONTRACT_VIOLATION,
      absl::StrCat(Describe(session.table(), context), " does not fit the table's contract, ",
                   wanted.empty() ? "which allows no context"
                                  : "whose context keys are: " + absl::StrJoin(wanted, ", ")));
}

absl::StatusOr<v1::ReadOptions> ReadOptionsUnder(const v1::Contract& contract,
                                                 const v1::ReadOptions& asked) {
  if (contract.version() == 0) return asked;
  // Consumers read the same bytes, so titles are skipped only where the contract says so.
  const auto strict = [](v1::ReadOptions options) {
    options.set_skip_titles(options.skip_titles());
    return options;
  };
  v1::ReadOptions options = strict(contract.read_options());
  if (asked.ByteSizeLong() == 0 ||
      store::Fingerprint(strict(asked)) == store::Fingerprint(options)) {
    return options;
  }
  return Error(
      v1::CONTRACT_VIOLATION,
      absl::StrCat(contract.table(), " is read as its contract says, with no other options"),
      "leave the reader's options out, or apply a new contract");
}

absl::Status CheckBackend(const Parts& parts, const TableRecord& table, std::string_view backend) {
  if (backend == backends::Registry::kScratch) {
    return Error(v1::NOT_FOUND, absl::StrCat("there is no backend ", Quoted(backend)));
  }
  ABSL_RETURN_IF_ERROR(parts.backends.Find(backend).status());
  if (table.backend().empty() || table.backend() == backend) return absl::OkStatus();
  return Error(v1::WRONG_BACKEND,
               absl::StrCat(table.name(), " is published to the backend ", table.backend(),
                            ", not ", backend),
               "leave the backend out, or have an administrator move the table");
}

}  // namespace tollkeeper::sessions
