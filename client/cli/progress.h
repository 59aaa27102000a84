// A progress bar on standard error.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/time/time.h"

namespace tollkeeper::cli {

// It shows only on a terminal, only once its step has taken a while, and is wiped at its end.
class ProgressBar {
 public:
  explicit ProgressBar(std::string_view label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // `fraction` runs from 0 to 1, and is unset where the end is not known.
  void Update(std::optional<double> fraction, std::string_view detail = {});

 private:
  const std::string label_;
  absl::Time next_draw_;
  bool drawn_ = false;
};

}  // namespace tollkeeper::cli
