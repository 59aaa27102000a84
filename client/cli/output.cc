#include "client/cli/output.h"

#include <unistd.h>
#include <utf8_validity.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/cli/json.h"
#include "tollkeeper/status.h"
#include "tollkeeper/time.h"

namespace tollkeeper::cli {
namespace {

// A cell that is wider does not widen its column for the other rows.
constexpr size_t kWidestColumn = 48;

// Why standard output could not be written, or 0.
int write_error = 0;

bool Steers(char32_t c) {
  return c < 0x20 || (c >= 0x7F && c <= 0x9F) || (c >= 0x2028 && c <= 0x202E) ||
         (c >= 0x2066 && c <= 0x2069);
}

// Replaces each character that steers, from `lowest` up, and each byte that is not UTF-8.
std::string Escape(std::string_view text, char32_t lowest) {
  std::string out;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text.front());
    const size_t size = lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    const std::string_view bytes = text.substr(0, size);
    if (!utf8_range::IsStructurallyValid(bytes)) {
      absl::StrAppendFormat(&out, "\\x%02x", lead);
      text.remove_prefix(1);
      continue;
    }
    char32_t c = size == 1 ? lead : lead & (0x7F >> size);
    for (const char byte : bytes.substr(1)) c = c << 6 | (byte & 0x3F);
    if (c < lowest || !Steers(c)) {
      out += bytes;
    } else if (c == '\n' || c == '\r' || c == '\t') {
      out += c == '\n' ? "\\n" : c == '\r' ? "\\r" : "\\t";
    } else {
      absl::StrAppendFormat(&out, "\\u%04x", static_cast<uint32_t>(c));
    }
    text.remove_prefix(size);
  }
  return out;
}

size_t Width(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

std::string Painted(std::string_view text, Colour colour) {
  static const bool wanted = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
  if (!wanted || colour == Colour::kNone) return std::string(text);
  const int code = colour == Colour::kGreen ? 32 : colour == Colour::kYellow ? 33 : 31;
  return absl::StrCat("\x1b[", code, "m", text, "\x1b[0m");
}

void Tell(std::string_view label, std::string_view text) {
  // Keeps the two streams in order where they share a destination.
  Flush().IgnoreError();
  std::fputs(absl::StrCat(label, Printable(text), "\n").c_str(), stderr);
}

}  // namespace

std::string Printable(std::string_view text) { return Escape(text, 0); }

void Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) write_error = errno;
}

void PrintLine(std::string_view text) { Print(Printable(text) + "\n"); }

void PrintLines(std::string_view text) {
  for (const std::string_view line : absl::StrSplit(absl::StripSuffix(text, "\n"), '\n')) {
    PrintLine(line);
  }
}

void PrintJson(const google::protobuf::Message& message, bool one_line) {
  PrintJsonText(ToJson(message, {.indent = !one_line}));
}

void PrintJsonText(std::string_view json) {
  // JSON itself only escapes what is below a space.
  Print(Escape(absl::StripTrailingAsciiWhitespace(json), ' ') + "\n");
}

absl::Status Flush() {
  if (std::fflush(stdout) != 0) write_error = errno;
  if (write_error == 0) return absl::OkStatus();
  return absl::DataLossError(
      absl::StrCat("cannot write the output: ", std::generic_category().message(write_error)));
}

void Note(std::string_view text) { Tell("note: ", text); }

void Warn(std::string_view text) { Tell("warning: ", text); }

void PrintError(const absl::Status& status) {
  Tell("error: ", status.message());
  if (const std::string hint = client::HintOf(status); !hint.empty()) Tell("hint:  ", hint);
}

void Table::Add(const std::vector<std::string>& cells, Colour colour) {
  Row& row = rows_.emplace_back(Row{.colour = colour});
  for (const std::string& cell : cells) row.cells.push_back(Printable(cell));
}

void Table::AddField(const std::string& name, const std::string& value) {
  if (!value.empty()) Add({name, value});
}

void Table::AddDetail(std::string_view text) { Add({"", absl::StrCat("  ", text)}); }

void Table::Print() const {
  std::vector<size_t> widths;
  for (const Row& row : rows_) {
    widths.resize(std::max(widths.size(), row.cells.size()));
    for (size_t i = 0; i + 1 < row.cells.size(); ++i) {
      const size_t width = Width(row.cells[i]);
      if (width <= kWidestColumn) widths[i] = std::max(widths[i], width);
    }
  }
  for (const Row& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.cells.size(); ++i) {
      line += Painted(row.cells[i], i == 0 ? row.colour : Colour::kNone);
      line.append(widths[i] - std::min(widths[i], Width(row.cells[i])) + 2, ' ');
    }
    cli::Print(absl::StrCat(absl::StripTrailingAsciiWhitespace(line), "\n"));
  }
}

std::string Describe(const Entries& entries) {
  const std::map<std::string, std::string> sorted(entries.begin(), entries.end());
  return absl::StrJoin(sorted, ", ", absl::PairFormatter("="));
}

std::string Describe(std::string_view table, const Entries& context) {
  return context.empty() ? std::string(table) : absl::StrCat(table, " [", Describe(context), "]");
}

std::string Describe(const google::protobuf::Timestamp& time) {
  if (time.seconds() == 0) return "";
  return absl::FormatTime("%Y-%m-%d %H:%M:%S UTC", client::FromProto(time), absl::UTCTimeZone());
}

std::string Counted(int64_t count, std::string_view noun) {
  std::string digits = absl::StrCat(count);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return absl::StrCat(digits, " ", noun, count == 1 ? "" : "s");
}

std::string Bytes(int64_t count) {
  if (count < 1000) return Counted(count, "byte");
  double size = static_cast<double>(count) / 1000;
  std::string_view prefixes = "kMGTPE";
  while (size >= 1000) {
    size /= 1000;
    prefixes.remove_prefix(1);
  }
  return absl::StrFormat("%.1f %cB", size, prefixes.front());
}

}  // namespace tollkeeper::cli
