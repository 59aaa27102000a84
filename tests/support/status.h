// Matchers and macros for absl::Status, whose own matchers the toolchain does not ship.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "server/core/error.h"

namespace tollkeeper::test {

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& value) {
  return value.status();
}

MATCHER(IsOk, "") {
  *result_listener << StatusOf(arg);
  return StatusOf(arg).ok();
}

// Fails with the v1::ErrorReason, and with `words` in its message.
MATCHER_P2(FailsWith, reason, words, "") {
  *result_listener << StatusOf(arg);
  return ReasonOf(StatusOf(arg)) == reason && StatusOf(arg).message().contains(words);
}

}  // namespace tollkeeper::test

#define EXPECT_OK(expression) EXPECT_THAT(expression, ::tollkeeper::test::IsOk())
#define ASSERT_OK(expression) ASSERT_THAT(expression, ::tollkeeper::test::IsOk())

#define TOLLKEEPER_JOIN_(a, b) a##b
#define TOLLKEEPER_JOIN(a, b) TOLLKEEPER_JOIN_(a, b)
#define ASSERT_OK_AND_ASSIGN(declaration, expression)     \
  auto TOLLKEEPER_JOIN(result_, __LINE__) = (expression); \
  ASSERT_OK(TOLLKEEPER_JOIN(result_, __LINE__));          \
  declaration = *std::move(TOLLKEEPER_JOIN(result_, __LINE__))
