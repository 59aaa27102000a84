// Table names and contexts: validated here once, and compared by their keys everywhere else.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "google/protobuf/map.h"

namespace tollkeeper {

// Such as {ds: 2026-01-15}. Protobuf's maps have no order, so use Sorted() where order matters.
using Context = google::protobuf::Map<std::string, std::string>;

std::map<std::string, std::string> Sorted(const Context& context);

// INVALID_NAME or LIMIT_EXCEEDED, with the cause. A valid name is dotted, with no empty part, no
// slash of either kind and no control character, and does not start or end with a space.
absl::Status ValidateTable(std::string_view table);

// Keys are not empty and hold no '='. Keys and values hold no control character.
absl::Status ValidateContext(const Context& context);

// Equal for two names of the same table.
std::string TableKey(std::string_view table);

// Equal for equal contexts, and ordered as they are.
std::string ContextKey(const Context& context);

// Whether `context` has every entry of `entries`.
bool Includes(const Context& context, const Context& entries);

bool Equal(const Context& a, const Context& b);

// Whether no key has one value in `a` and another in `b`.
bool Agree(const Context& a, const Context& b);

// For messages: `sales`, or `sales [ds=2026-01-15]`.
std::string Describe(std::string_view table, const Context& context);

}  // namespace tollkeeper
