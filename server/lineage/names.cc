#include "server/lineage/names.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace tollkeeper::lineage {
namespace {

using enum Kind;

// Moves the quoted name that `text` starts with to `out`. False if the quote is not closed.
bool ConsumeQuoted(std::string_view& text, std::string& out) {
  const char quote = text[0];
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[i] == quote) {
      ++i;  // A doubled quote stands for one.
      if (i == text.size() || text[i] != quote) {
        text.remove_prefix(i);
        return true;
      }
    }
    out += text[i];
  }
  return false;
}

std::string Unquote(std::string_view text) {
  std::string out;
  ConsumeQuoted(text, out);
  return out;
}

bool HasFileExtension(std::string_view name) {
  constexpr std::string_view kExtensions[] = {".parquet", ".csv",    ".tsv", ".json",
                                              ".jsonl",   ".ndjson", ".orc", ".avro",
                                              ".txt",     ".gz",     ".zst", ".xlsx"};
  return std::ranges::any_of(
      kExtensions, [&](std::string_view ending) { return absl::EndsWithIgnoreCase(name, ending); });
}

}  // namespace

std::string Fold(std::string_view text, const Dialect& dialect) {
  return dialect.folding == Dialect::Folding::kUpper ? absl::AsciiStrToUpper(text)
                                                     : absl::AsciiStrToLower(text);
}

Name NameReader::Read(size_t i) const {
  Name name{.begin = i, .end = i, .offset = tokens_.offset(i)};
  if (tokens_.IsAny(i, kString, kPath)) {
    name.form = Name::Form::kFile;
    name.end = i + 1;
    return name;
  }
  if (IsReserved(tokens_.keyword(i))) return name;

  bool complete = ReadPart(name);
  while (complete && tokens_.Is(name.end, kDot)) {
    if (tokens_.Is(++name.end, kDot)) {  // Snowflake's db..table
      AddPart(name, "PUBLIC", /*quoted=*/false);
      ++name.end;
    }
    complete = ReadPart(name);
  }
  if (name.form == Name::Form::kVariable) return name;

  if (StartsVariable(name.end) && (!complete || tokens_.Touches(name.end))) {
    name.form = Name::Form::kVariable;
    do name.end = tokens_.Next(name.end);
    while (tokens_.Touches(name.end) && !tokens_.IsStop(name.end) && !tokens_.Is(name.end, kComma));
  } else if (complete) {
    name.form = name.text.contains("${") ? Name::Form::kVariable
                : IsFile(name)           ? Name::Form::kFile
                                         : Name::Form::kTable;
  }
  return name;
}

Name NameReader::ReadLiteral(size_t i) const {
  Name name{.begin = i - 1, .end = tokens_.Next(i), .offset = tokens_.offset(i - 1)};
  name.form = AddLiteral(name, i) ? Name::Form::kTable : Name::Form::kVariable;
  return name;
}

std::string NameReader::Key(size_t i) const {
  if (!tokens_.Is(i, kQuoted)) return Fold(tokens_.text(i), dialect_);
  std::string key = Unquote(tokens_.text(i));
  if (dialect_.folding == Dialect::Folding::kCaseless) absl::AsciiStrToLower(&key);
  return key;
}

bool NameReader::Accept(const Name& name) const {
  switch (name.form) {
    case Name::Form::kMissing:
      Expected("a table name", name.end);
      return false;
    case Name::Form::kFile:
      return false;
    case Name::Form::kVariable:
      diagnostics_.Warn(name.offset, tokens_.text(name.begin, name.end - 1),
                        "names a table that is known only when the script runs");
      return false;
    case Name::Form::kTable:
      break;
  }
  if (name.text.empty() || name.text.size() > kMaxNameBytes || !IsPrintable(name.text)) {
    diagnostics_.Refuse(name.offset,
                        absl::StrCat("the table name ", Excerpt(name.text),
                                     " must be printable UTF-8 of 1 to ", kMaxNameBytes, " bytes"));
    return false;
  }
  return true;
}

void NameReader::Expected(std::string_view wanted, size_t i) const {
  diagnostics_.Refuse(tokens_.offset(i),
                      absl::StrCat("expected ", wanted, ", found ",
                                   tokens_.Is(i, Kind::kEnd) ? "the end of the statement"
                                                             : Excerpt(tokens_.text(i))));
}

// Adds the part at name.end and moves past it. False if there is none.
bool NameReader::ReadPart(Name& name) const {
  const size_t first = name.end;
  if (tokens_.Is(first + 1, '(') && tokens_.Is(first, "identifier")) {
    if (!AddLiteral(name, first + 1)) name.form = Name::Form::kVariable;
    name.end = tokens_.Next(first + 1);
    return true;
  }
  if (tokens_.Is(first, kQuoted)) {
    AddPart(name, Unquote(tokens_.text(name.end++)), /*quoted=*/true);
    return true;
  }
  if (tokens_.Is(first, '[') && !tokens_.Is(first + 1, kClose)) {
    name.end = tokens_.Next(first);
    AddPart(name, tokens_.text(first + 1, name.end - 2), /*quoted=*/true);
    return true;
  }

  size_t last = first;
  if (dialect_.hash_temporaries && tokens_.Is(last, '#')) ++last;
  if (!tokens_.IsAny(last, kWord, kNumber) || StartsVariable(last)) return false;
  if (name.parts == 0 && std::ranges::all_of(tokens_.text(last), absl::ascii_isdigit)) return false;
  // BigQuery's my-project-1 and events_*
  while (tokens_.Is(last + 1, '-') && tokens_.IsAny(last + 2, kWord, kNumber) &&
         tokens_.Touches(last + 1) && tokens_.Touches(last + 2)) {
    last += 2;
  }
  if (dialect_.wildcard_tables && tokens_.Is(last + 1, '*') && tokens_.Touches(last + 1)) ++last;
  AddPart(name, tokens_.text(first, last), /*quoted=*/false);
  name.end = last + 1;
  return true;
}

// Adds the parts of the name that is spelled by the one string in the brackets at `open`.
bool NameReader::AddLiteral(Name& name, size_t open) const {
  const bool string = tokens_.Is(open + 1, kString) ||
                      (tokens_.Is(open + 1, kQuoted) && dialect_.double_quoted_strings);
  if (!string || !tokens_.Is(open + 2, kClose)) return false;
  const std::string_view literal = tokens_.text(open + 1);
  if (literal[0] == '$' && literal[1] != '$') return false;
  const std::string spelling = literal.starts_with("$$")
                                   ? std::string(literal.substr(2, literal.size() - 4))
                                   : Unquote(literal);
  std::string_view rest = absl::StripAsciiWhitespace(spelling);
  while (!rest.empty()) {
    if (rest[0] == '"' || rest[0] == '`') {
      std::string part;
      if (!ConsumeQuoted(rest, part)) return false;
      AddPart(name, part, /*quoted=*/true);
    } else {
      const std::string_view part = rest.substr(0, rest.find('.'));
      if (part.empty() || part.find_first_of(" @{\\") != std::string_view::npos) return false;
      AddPart(name, part, /*quoted=*/false);
      rest.remove_prefix(part.size());
    }
    if (rest.empty()) return true;
    if (rest[0] != '.') return false;
    rest.remove_prefix(1);
  }
  return false;
}

void NameReader::AddPart(Name& name, std::string_view part, bool quoted) const {
  // A name that is too long will be refused, so the rest of it is not worth copying.
  if (name.text.size() > kMaxNameBytes) return;
  part = part.substr(0, kMaxNameBytes + 1);
  if (name.parts++ > 0) {
    name.text += '.';
    name.key += '.';
  }
  name.text += part;
  if (quoted && dialect_.folding != Dialect::Folding::kCaseless) {
    name.key += part;
  } else {
    name.key += Fold(part, dialect_);
  }
}

bool NameReader::StartsVariable(size_t i) const {
  if (tokens_.Is(i, kWord)) return tokens_.text(i)[0] == '$';
  // After a name, @ is Delta's time travel or a database link.
  if (tokens_.Is(i, '@')) return !tokens_.Touches(i) || !tokens_.IsAny(i - 1, kWord, kQuoted);
  return tokens_.IsAny(i, '{', ':', '&', '%', '?') ||
         (tokens_.Is(i, '<') && tokens_.Is(i + 1, '%'));
}

// Spark's parquet.`/data/trips`, and DuckDB's "trips.parquet".
bool NameReader::IsFile(const Name& name) const {
  const size_t last = name.end - 1;
  if (!tokens_.Is(last, kQuoted)) return false;
  const std::string_view part = tokens_.text(last).substr(1, tokens_.text(last).size() - 2);
  const bool path = part.contains('/') || HasFileExtension(part);
  if (name.parts == 1) return path && dialect_.quoted_files;
  return path && name.parts == 2 && tokens_.text(last)[0] == '`' &&
         (part.contains('/') || tokens_.IsAmong(name.begin, {"parquet", "csv", "json", "orc",
                                                             "avro", "text", "binaryfile"}));
}

}  // namespace tollkeeper::lineage
