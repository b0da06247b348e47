// All of the library. docs/library.md is its manual.
#pragma once

#include "hotconf/config.h"    // IWYU pragma: export
#include "hotconf/error.h"     // IWYU pragma: export
#include "hotconf/options.h"   // IWYU pragma: export
#include "hotconf/snapshot.h"  // IWYU pragma: export
