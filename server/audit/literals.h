// The constants in checks.
#pragma once

#include <string>
#include <string_view>

#include "server/audit/want.h"
#include "tollkeeper/v1/checks.pb.h"
#include "tollkeeper/v1/data.pb.h"

namespace tollkeeper::audit {

// Whether its number, date or timestamp is well formed.
bool IsValid(const v1::Value& value);

// `text` as a value of that type if it is one, else as text.
v1::Value ValueAs(std::string_view text, v1::ColumnType type);

// As a person would write it.
std::string Spelling(const v1::Value& value);

// What a column must be to be compared with it.
Want WantOf(const v1::Value& value);

}  // namespace tollkeeper::audit
