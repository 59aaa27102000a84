#include "server/audit/csv/record.h"

#include "absl/strings/str_cat.h"

namespace tollkeeper::audit::csv {
namespace {

// Past the quote that closes the one at `open`, or npos.
size_t SkipQuoted(std::string_view text, size_t open) {
  for (size_t at = open + 1; (at = text.find('"', at)) != std::string_view::npos; at += 2) {
    if (at + 1 == text.size() || text[at + 1] != '"') return at + 1;
  }
  return std::string_view::npos;
}

}  // namespace

void ReadRecord(std::string_view text, size_t begin, bool final, const Syntax& syntax,
                Record& record) {
  const auto finish = [&](Fault fault, size_t next) {
    record.fault = fault;
    record.next = next;
  };
  const auto ends_field = [&](char c) { return c == syntax.delimiter || c == '\n' || c == '\r'; };
  const auto skip_spaces = [&](size_t& at) {
    while (at < text.size() && text[at] == ' ' && syntax.delimiter != ' ') ++at;
  };
  record.ends.clear();
  for (size_t at = begin;; ++at) {
    if (syntax.skip_spaces) skip_spaces(at);
    if (at < text.size() && text[at] == '"') {
      const size_t open = at;
      at = SkipQuoted(text, open);
      if (at == std::string_view::npos) {
        return finish(final ? Fault::kUnclosedQuote : Fault::kIncomplete, open);
      }
      skip_spaces(at);
      if (at < text.size() && !ends_field(text[at])) return finish(Fault::kTextAfterQuote, open);
    }
    while (at < text.size() && !ends_field(text[at])) ++at;
    if (at == text.size()) return finish(Fault::kIncomplete, begin);
    record.ends.push_back(at);
    if (text[at] == syntax.delimiter) continue;
    if (text[at] == '\r' && at + 1 == text.size() && !final) {
      return finish(Fault::kIncomplete, begin);
    }
    return finish(Fault::kNone, at + (text.substr(at, 2) == "\r\n" ? 2 : 1));
  }
}

std::string_view Unquoted(std::string_view field, const Syntax& syntax, std::string& buffer) {
  while (syntax.skip_spaces && field.starts_with(' ')) field.remove_prefix(1);
  if (!field.starts_with('"')) return field;
  field = field.substr(1, field.rfind('"') - 1);
  if (!field.contains('"')) return field;
  buffer.clear();
  for (size_t at = 0; at < field.size(); at += field[at] == '"' ? 2 : 1) buffer += field[at];
  return buffer;
}

std::string Describe(Fault fault, int64_t line) {
  std::string_view what = "cannot be read";
  switch (fault) {
    case Fault::kIncomplete:
      what = "starts a row of more than 32 MiB, or opens a quote that is never closed";
      break;
    case Fault::kUnclosedQuote:
      what = "opens a quote that is never closed";
      break;
    case Fault::kTextAfterQuote:
      what =
          "opens a quote that is not closed at the end of its field; a quote inside quotes is "
          "written twice";
      break;
    case Fault::kEncoding:
      what = "is not valid UTF-8; save the whole file in one encoding, or declare it";
      break;
    case Fault::kNone:
    case Fault::kWidth:
      break;
  }
  return absl::StrCat("line ", line, " ", what);
}

}  // namespace tollkeeper::audit::csv
