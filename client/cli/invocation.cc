#include "client/cli/invocation.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/cli/interrupt.h"
#include "client/cli/output.h"
#include "client/cpp/files.h"
#include "tollkeeper/time.h"

namespace tollkeeper::cli {
namespace {

using client::Invalid;
using Entries = google::protobuf::Map<std::string, std::string>;

absl::Status AddPair(std::string_view text, Entries& entries) {
  ABSL_ASSIGN_OR_RETURN(const auto pair, ParsePair(text, "KEY=VALUE"));
  if (entries.try_emplace(pair.first, pair.second).first->second == pair.second) {
    return absl::OkStatus();
  }
  return Invalid(absl::StrCat("\"", pair.first, "\" is given two values"));
}

}  // namespace

std::string EnumWord(const google::protobuf::EnumDescriptor& type, int number) {
  const auto* value = type.FindValueByNumber(number);
  if (value == nullptr) return absl::StrCat(number);
  const size_t prefix = type.value(0)->name().size() - std::string_view("UNSPECIFIED").size();
  return absl::StrReplaceAll(absl::AsciiStrToLower(value->name().substr(prefix)), {{"_", "-"}});
}

std::vector<std::string> EnumWords(const google::protobuf::EnumDescriptor& type) {
  std::vector<std::string> words;
  for (int i = 1; i < type.value_count(); ++i) {
    words.push_back(EnumWord(type, type.value(i)->number()));
  }
  return words;
}

absl::StatusOr<int> ParseEnum(const google::protobuf::EnumDescriptor& type, std::string_view word) {
  const std::string wanted = absl::StrReplaceAll(absl::AsciiStrToLower(word), {{"_", "-"}});
  for (int i = 1; i < type.value_count(); ++i) {
    if (EnumWord(type, type.value(i)->number()) == wanted) return type.value(i)->number();
  }
  return Invalid(
      absl::StrCat("\"", word, "\" is not one of ", absl::StrJoin(EnumWords(type), ", ")));
}

absl::StatusOr<int64_t> ParseCount(std::string_view text) {
  int64_t count = 0;
  if (absl::SimpleAtoi(text, &count) && count >= 0) return count;
  return Invalid(absl::StrCat("\"", text, "\" is not a whole number from 0"));
}

absl::StatusOr<std::pair<std::string, std::string>> ParsePair(std::string_view text,
                                                              std::string_view form) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    return Invalid(absl::StrCat("\"", text, "\" is not of the form ", form));
  }
  return std::pair<std::string, std::string>(text.substr(0, equals), text.substr(equals + 1));
}

absl::Status InFlag(std::string_view flag, const absl::Status& status) {
  if (status.ok()) return status;
  return Invalid(absl::StrCat(flag, ": ", status.message()), client::HintOf(status));
}

absl::StatusOr<std::string> ReadInput(const std::string& path, std::string_view what) {
  return path == "-" ? client::ReadSmallFile(stdin, "standard input")
                     : client::ReadSmallFile(std::filesystem::path(path), what);
}

std::string Invocation::Get(std::string_view name) const {
  const std::vector<std::string> values = All(name);
  return values.empty() ? "" : values.back();
}

std::vector<std::string> Invocation::All(std::string_view name) const {
  std::vector<std::string> values;
  for (const Argument& argument : arguments_) {
    if (argument.name == name) values.push_back(argument.value);
  }
  return values;
}

absl::StatusOr<std::string> Invocation::NotEmpty(std::string_view name) const {
  if (Has(name) && Get(name).empty()) return InFlag(name, Invalid("the value is empty"));
  return Get(name);
}

absl::StatusOr<int64_t> Invocation::Count(std::string_view name, int64_t fallback) const {
  if (!Has(name)) return fallback;
  const auto count = ParseCount(Get(name));
  return count.ok() ? count : InFlag(name, count.status());
}

absl::StatusOr<absl::Duration> Invocation::Duration(std::string_view name,
                                                    absl::Duration fallback) const {
  if (!Has(name)) return fallback;
  const auto duration = client::ParseDuration(Get(name));
  return duration.ok() ? duration : InFlag(name, duration.status());
}

absl::Status Invocation::DurationInto(std::string_view name,
                                      google::protobuf::Duration& field) const {
  ABSL_ASSIGN_OR_RETURN(const absl::Duration duration, Duration(name, absl::ZeroDuration()));
  field = client::ToProto(duration);
  return absl::OkStatus();
}

absl::Status Invocation::Pairs(std::string_view name, Entries* entries) const {
  for (const std::string& text : All(name)) {
    ABSL_RETURN_IF_ERROR(InFlag(name, AddPair(text, *entries)));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<v1::SignalKey>> Invocation::Keys(std::string_view name) const {
  std::vector<v1::SignalKey> keys;
  for (const std::string& text : All(name)) {
    // No table's name holds a slash.
    const std::vector<std::string_view> parts = absl::StrSplit(text, '/');
    v1::SignalKey& key = keys.emplace_back();
    key.set_table(parts.front());
    if (parts.size() == 1) {
      ABSL_RETURN_IF_ERROR(Pairs("--ctx", key.mutable_context()));
    }
    for (size_t i = 1; i < parts.size(); ++i) {
      if (parts[i].empty()) continue;
      ABSL_RETURN_IF_ERROR(InFlag(text, AddPair(parts[i], *key.mutable_context())));
    }
  }
  return keys;
}

absl::StatusOr<client::Options> Invocation::ClientOptions() const {
  client::OptionSources sources{.settings_file = Get("--settings"), .warn = Warn};
  for (const std::string key :
       {"server", "token_file", "ca_file", "cert_file", "key_file", "retry_for", "data_cache"}) {
    const std::string flag = "--" + absl::StrReplaceAll(key, {{"_", "-"}});
    if (Has(flag)) sources.overrides[key] = Get(flag);
  }
  if (Has("--tls")) sources.overrides["tls"] = "true";
  return client::LoadOptions(sources);
}

absl::StatusOr<client::Client> Invocation::Client(absl::Duration patience) {
  if (client_) return *client_;
  ABSL_ASSIGN_OR_RETURN(client::Options options, ClientOptions());
  options.retry_for = std::max(options.retry_for, patience);
  options.connect_for = std::max(options.connect_for, patience);
  ABSL_ASSIGN_OR_RETURN(const client::Client created, client::Client::Create(std::move(options)));
  return client_.emplace(created.WithStop(InterruptToken()));
}

const Options& ContextOptions() {
  static const Options options = {
      {"--ctx", "KEY=VALUE", "An entry of the context, such as ds=2026-01-15", true}};
  return options;
}

}  // namespace tollkeeper::cli
