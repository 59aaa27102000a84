#include "client/cli/progress.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"

namespace tollkeeper::cli {
namespace {

constexpr absl::Duration kDelay = absl::Milliseconds(300);
constexpr absl::Duration kInterval = absl::Milliseconds(100);
constexpr int kCells = 30;
constexpr std::string_view kWipeLine = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar(std::string_view label)
    : label_(label),
      next_draw_(isatty(STDERR_FILENO) != 0 ? absl::Now() + kDelay : absl::InfiniteFuture()) {}

ProgressBar::~ProgressBar() {
  if (drawn_) absl::FPrintF(stderr, "%s", kWipeLine);
}

void ProgressBar::Update(std::optional<double> fraction, std::string_view detail) {
  if (absl::Now() < next_draw_) return;
  next_draw_ = absl::Now() + kInterval;
  drawn_ = true;
  std::string bar;
  if (fraction) {
    const double done = std::clamp(*fraction, 0.0, 1.0);
    bar = absl::StrFormat("[%-*s] %3.0f%% ", kCells,
                          std::string(static_cast<size_t>(done * kCells), '#'), done * 100);
  }
  absl::FPrintF(stderr, "%s%s %s%s", kWipeLine, label_, bar, detail);
}

}  // namespace tollkeeper::cli
