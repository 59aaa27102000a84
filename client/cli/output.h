// Printing. Text that came from data, a file or the daemon goes through `Printable` on its way out.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "google/protobuf/map.h"
#include "google/protobuf/message.h"
#include "google/protobuf/timestamp.pb.h"

namespace tollkeeper::cli {

// Escapes whatever could steer a terminal or forge a line: control characters, the marks that
// reorder text, and bytes that are not UTF-8.
std::string Printable(std::string_view text);

// To standard output, as it is.
void Print(std::string_view text);
// Printable, and with a line break.
void PrintLine(std::string_view text);
// Printable, but for the text's own line breaks.
void PrintLines(std::string_view text);
// Protobuf JSON with the proto's own field names, and defaults included.
void PrintJson(const google::protobuf::Message& message, bool one_line = false);
void PrintJsonText(std::string_view json);
// Fails if anything that was printed could not be written.
absl::Status Flush();

// These go to standard error, and are made printable.
void Note(std::string_view text);
void Warn(std::string_view text);
void PrintError(const absl::Status& status);

enum class Colour { kNone, kGreen, kYellow, kRed };

// Aligned columns. Cells are made printable.
class Table {
 public:
  // `colour` is that of the first cell, where standard output is a terminal.
  void Add(const std::vector<std::string>& cells, Colour colour = Colour::kNone);
  // A name and its value, unless that is empty.
  void AddField(const std::string& name, const std::string& value);
  // A line under the last row, which starts at the second column and is not aligned further.
  void AddDetail(std::string_view text);
  void Print() const;

 private:
  struct Row {
    std::vector<std::string> cells;
    Colour colour;
  };
  std::vector<Row> rows_;
};

using Entries = google::protobuf::Map<std::string, std::string>;

// "ds=2026-01-15, region=EU".
std::string Describe(const Entries& entries);
// "sales [ds=2026-01-15]".
std::string Describe(std::string_view table, const Entries& context);
// "2026-01-15 09:14:02 UTC", or nothing if it is unset.
std::string Describe(const google::protobuf::Timestamp& time);
// "48,210 rows", "1 row".
std::string Counted(int64_t count, std::string_view noun);
// "1.2 MB".
std::string Bytes(int64_t count);

}  // namespace tollkeeper::cli
