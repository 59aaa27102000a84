// What an audit may learn of the tables in production.
#pragma once

#include "server/sessions/parts.h"

namespace tollkeeper::sessions {

// Sets the job's `published` and `history`. `parts` and `session` must outlive it.
void OfferProduction(const Parts& parts, const v1::Session& session, audit::Job& job);

}  // namespace tollkeeper::sessions
