#include "server/base/log.h"

#include <cstdio>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace tollkeeper {
namespace {

// Stands between a message and its fields. Field() escapes it in values.
constexpr char kFieldMark[] = "\x1f";

class LineSink : public absl::LogSink {
 public:
  void Send(const absl::LogEntry& entry) override {
    const std::pair<std::string_view, std::string_view> text =
        absl::StrSplit(entry.text_message(), absl::MaxSplits(kFieldMark, 1));
    const std::string line = absl::StrCat(
        absl::FormatTime("time=%Y-%m-%dT%H:%M:%E3SZ", entry.timestamp(), absl::UTCTimeZone()),
        " level=", absl::AsciiStrToLower(absl::LogSeverityName(entry.log_severity())), " msg=\"",
        absl::Utf8SafeCEscape(text.first), text.second.empty() ? "\"" : "\" ",
        absl::StrReplaceAll(text.second, {{kFieldMark, " "}, {"\n", " "}}), "\n");
    std::fputs(line.c_str(), stderr);
  }
};

}  // namespace

void StartLogging(absl::LogSeverityAtLeast level) {
  absl::InitializeLog();
  absl::SetMinLogLevel(level);
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(new LineSink);
}

std::string Field(std::string_view key, std::string_view value) {
  return absl::StrCat(kFieldMark, key, "=\"", absl::Utf8SafeCEscape(value), "\"");
}

}  // namespace tollkeeper
