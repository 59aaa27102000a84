#include "server/base/failpoint.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <map>
#include <mutex>
#include <string>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/core/error.h"

namespace tollkeeper {
namespace {

std::atomic<bool> any_armed = false;
std::mutex mutex;
std::map<std::string, std::string, std::less<>> actions;

}  // namespace

void ArmFailpoints(std::string_view spec) {
  const std::scoped_lock lock(mutex);
  actions.clear();
  for (const std::string_view entry : absl::StrSplit(spec, ',', absl::SkipEmpty())) {
    actions.insert(std::pair<std::string, std::string>(absl::StrSplit(entry, '=')));
  }
  any_armed = !actions.empty();
}

absl::Status Failpoint(std::string_view name) {
  if (!any_armed.load(std::memory_order_relaxed)) return absl::OkStatus();
  std::string action;
  {
    const std::scoped_lock lock(mutex);
    const auto found = actions.find(name);
    if (found == actions.end()) return absl::OkStatus();
    action = std::move(actions.extract(found).mapped());
  }
  LOG(WARNING) << "failpoint " << name << " fired";
  if (action == "error") {
    return Error(v1::BACKEND_UNAVAILABLE, absl::StrCat("failpoint ", name, " fired"));
  }
  // raise() stops this thread before it returns, which kill() does not promise.
  raise(action == "stop" ? SIGSTOP : SIGKILL);
  return absl::OkStatus();
}

}  // namespace tollkeeper
