// The rules of backend.h, as a program. The tests run it over every kind, and `tollkeeper backend
// test` over a configured instance.
#pragma once

#include "server/backends/backend.h"
#include "tollkeeper/v1/backends_service.pb.h"

namespace tollkeeper::backends {

// Tries each rule on tables of its own, named tollkeeper_test_*, and removes them. It touches no
// other table or session, so the backend may be in use. It blocks for as long as the backend does.
// A rule is skipped if Describe() does not claim it, or if the backend's Sampler cannot set it up.
v1::TestBackendResponse RunContract(Backend& backend);

}  // namespace tollkeeper::backends
