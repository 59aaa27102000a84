// Force-included in sanitizer builds. Abseil changes its containers' layout under a sanitizer,
// which gives wrong look-ups against the prebuilt library, so it must not learn of one.
#pragma once

#include "absl/base/config.h"

#undef ABSL_HAVE_ADDRESS_SANITIZER
#undef ABSL_HAVE_THREAD_SANITIZER
