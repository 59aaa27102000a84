#include "client/cli/lockfile.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "absl/random/random.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "client/cli/json.h"
#include "client/cli/output.h"
#include "client/cpp/files.h"
#include "google/protobuf/json/json.h"

namespace tollkeeper::cli {
namespace {

constexpr int kLockfileFormat = 1;

std::string RandomName() {
  absl::BitGen random;
  return absl::StrFormat("%016x%016x", random(), random());
}

absl::Status NotALockfile(const std::filesystem::path& file, std::string_view why) {
  return client::Invalid(absl::StrCat(file.string(), " is not a lockfile: ", why),
                         "restore it from version control, or remove it and run `tollkeeper pin`");
}

absl::StatusOr<v1::Lockfile> ParseLockfile(const std::filesystem::path& file,
                                           std::string_view text) {
  using google::protobuf::json::JsonStringToMessage;
  absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
  // A newer format may have new fields, and deserves a better message than they would give.
  v1::Lockfile loose;
  if (JsonStringToMessage(text, &loose, {.ignore_unknown_fields = true}).ok() &&
      loose.format_version() > kLockfileFormat) {
    return client::Invalid(absl::StrCat(file.string(), " has format ", loose.format_version(),
                                        ", and this client reads format ", kLockfileFormat),
                           "upgrade the client");
  }
  v1::Lockfile message;
  if (const absl::Status parsed = JsonStringToMessage(text, &message); !parsed.ok()) {
    return NotALockfile(file, parsed.message());
  }
  if (message.format_version() != kLockfileFormat || message.project().empty()) {
    return NotALockfile(file, "it lacks its format_version or its project");
  }
  return message;
}

bool WriteAndSync(const std::filesystem::path& path, std::string_view text) {
  std::FILE* out = std::fopen(path.c_str(), "wbxe");
  if (out == nullptr) return false;
  const bool written = std::fwrite(text.data(), 1, text.size(), out) == text.size() &&
                       std::fflush(out) == 0 && fsync(fileno(out)) == 0;
  return std::fclose(out) == 0 && written;
}

}  // namespace

ReadKey KeyOf(const v1::Read& read) {
  return {absl::AsciiStrToLower(read.table()),
          ReadKey::second_type(read.context().begin(), read.context().end())};
}

Lockfile Lockfile::New() { return {.project = RandomName()}; }

absl::StatusOr<std::optional<Lockfile>> Lockfile::Read(const std::filesystem::path& file) {
  std::error_code ignored;
  if (std::filesystem::symlink_status(file, ignored).type() ==
      std::filesystem::file_type::not_found) {
    return std::nullopt;
  }
  ABSL_ASSIGN_OR_RETURN(const std::string text, client::ReadSmallFile(file, "the pins"));
  ABSL_ASSIGN_OR_RETURN(const v1::Lockfile message, ParseLockfile(file, text));
  Lockfile lockfile{.project = message.project()};
  for (const v1::Pin& pin : message.pins()) {
    if (pin.id().empty() || pin.read().table().empty() || pin.kind() == v1::Pin::KIND_UNSPECIFIED) {
      return NotALockfile(file, "a pin lacks its id, its kind or its table");
    }
    if (!lockfile.pins.emplace(KeyOf(pin.read()), pin).second) {
      return NotALockfile(file,
                          Describe(pin.read().table(), pin.read().context()) + " is pinned twice");
    }
  }
  return lockfile;
}

v1::Lockfile Lockfile::ToProto() const {
  v1::Lockfile message;
  message.set_format_version(kLockfileFormat);
  message.set_project(project);
  for (const auto& [key, pin] : pins) *message.add_pins() = pin;
  return message;
}

absl::Status Lockfile::Write(const std::filesystem::path& file) const {
  const std::string text = CanonicalJson(ToJson(ToProto(), {.defaults = false})) + "\n";
  const std::filesystem::path scratch = absl::StrCat(file.string(), ".", RandomName());
  if (WriteAndSync(scratch, text) && std::rename(scratch.c_str(), file.c_str()) == 0) {
    return absl::OkStatus();
  }
  const std::string cause = std::generic_category().message(errno);
  unlink(scratch.c_str());
  return client::Invalid(absl::StrCat("cannot write ", file.string(), ": ", cause));
}

}  // namespace tollkeeper::cli
