#include "server/contracts/parse.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "re2/re2.h"
#include "server/contracts/node.h"
#include "server/contracts/readers.h"
#include "server/core/error.h"
#include "server/core/limits.h"
#include "server/core/text.h"

namespace tollkeeper::contracts {
namespace {

constexpr size_t kFileNameBytes = 300;

// UTF-8 with no BOM and LF line ends, so that a contract is the same whichever editor saved it.
absl::StatusOr<std::string> Normalized(std::string_view content, std::string_view file) {
  constexpr std::string_view kHint = "save it as UTF-8 text";
  if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF")) {
    return Error(v1::INVALID_CONTRACT, absl::StrCat(file, ": the file is UTF-16"), kHint);
  }
  std::string text = absl::StrReplaceAll(absl::StripPrefix(content, "\xEF\xBB\xBF"),
                                         {{"\r\n", "\n"}, {"\r", "\n"}});
  const auto is_control = [](char c) { return c != '\t' && absl::ascii_iscntrl(c); };
  int number = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    if (IsUtf8(line) && std::ranges::none_of(line, is_control)) continue;
    return Error(v1::INVALID_CONTRACT,
                 absl::StrCat(file, ":", number, ": this line ",
                              IsUtf8(line) ? "holds a control character" : "is not UTF-8"),
                 kHint);
  }
  return text;
}

// The first line that is neither blank nor a comment.
std::string_view FirstLine(std::string_view text) {
  for (std::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    line = absl::StripAsciiWhitespace(line);
    if (!line.starts_with('#')) return line;
  }
  return {};
}

bool HasAny(const Node& document, std::initializer_list<std::string_view> keys) {
  return std::ranges::any_of(
      document.children, [&](const Node& entry) { return std::ranges::contains(keys, entry.key); });
}

}  // namespace

absl::StatusOr<Declarations> Parse(std::string_view content, std::string_view file_name,
                                   const std::map<std::string, std::string>& variables) {
  const std::string file =
      file_name.empty() ? "contract" : Shortened(AsUtf8(file_name), kFileNameBytes);
  if (content.size() > limits::kContractFileBytes) {
    return Error(v1::LIMIT_EXCEEDED,
                 absl::StrCat(file, " is larger than ", limits::kContractFileBytes >> 20, " MiB"),
                 "split the file");
  }
  ABSL_ASSIGN_OR_RETURN(const std::string text, Normalized(content, file));
  const std::string_view first = FirstLine(text);
  if (first.empty()) return Error(v1::INVALID_CONTRACT, absl::StrCat(file, ": the file is empty"));

  // TOML starts with a header or an assignment, and no YAML that we read does.
  static const LazyRE2 kTomlStart = {R"(^(\[|([\w. \t-]|"[^"]*"|'[^']*')+=))"};
  if (RE2::PartialMatch(first, *kTomlStart)) {
    ABSL_ASSIGN_OR_RETURN(const Node document, ParseToml(text, file));
    return ReadManifest(document, file);
  }
  ABSL_ASSIGN_OR_RETURN(const Node document, ParseYaml(text, file));
  Declarations imported;
  if (HasAny(document, {"apiVersion", "kind"})) {
    ABSL_ASSIGN_OR_RETURN(imported.contracts, ReadOdcs(document, file, variables));
    return imported;
  }
  if (HasAny(document, {"models", "seeds", "snapshots", "sources"}) &&
      !HasAny(document, {"dataContractSpecification"})) {
    ABSL_ASSIGN_OR_RETURN(imported.contracts, ReadDbt(document, file));
    return imported;
  }
  return Error(v1::INVALID_CONTRACT,
               absl::StrCat(file,
                            ": this is not a tollkeeper.toml, a dbt schema.yml or an Open "
                            "Data Contract Standard 3.x file"),
               "a manifest has [tables.NAME]; a dbt file has models, seeds, snapshots or sources; "
               "an ODCS file has apiVersion and kind");
}

}  // namespace tollkeeper::contracts
