#pragma once

#include <optional>

#include "base/core/time.h"

namespace hotconf {

// What is happening to a local source's files, for a program that reads those itself.
struct FileActivity {
  bool writing = false;  // One is half written or away, and should be whole again soon.
  bool pending = false;  // They have a change that is yet to be judged.
  // When the latest write began that left one as it was. A reader may have found half of it.
  std::optional<SteadyTime> rewritten;

  bool operator==(const FileActivity&) const = default;
};

}  // namespace hotconf
