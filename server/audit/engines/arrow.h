// Reads the few rows of an answer from Arrow's C data interface.
#pragma once

#include <vector>

#include "server/audit/engine.h"

struct ArrowArray;
struct ArrowSchema;

namespace tollkeeper::audit {

// `schema` is a batch's: a struct of the columns.
std::vector<Field> FieldsOf(const ArrowSchema& schema);

// A value of a type that checks do not compare, such as a list, comes as "...".
void AppendRows(const ArrowSchema& schema, const ArrowArray& batch, std::vector<TextRow>& rows);

}  // namespace tollkeeper::audit
