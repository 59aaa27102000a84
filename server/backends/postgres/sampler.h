#pragma once

#include <memory>
#include <string>

#include "server/backends/backend.h"
#include "server/backends/postgres/database.h"

namespace tollkeeper::backends::postgres {

// Keeps the contract's tables in `schema`, or if that is empty in the role's default one, which
// then is part of their names. A role that may not create them there gets UNSUPPORTED.
std::unique_ptr<Sampler> NewSampler(Database& database, std::string schema);

}  // namespace tollkeeper::backends::postgres
