#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"
#include "base/document/limits.h"
#include "config/snapshot.h"

namespace hotconf {

// A role's say in the verdict. Whatever could make the role refuse a configuration is found here,
// before the swap, and the typed result rides in the snapshot: `snapshot.Get<MyPolicies>()`.
struct Compiler {
  // `draft` has its values and holds, but no generation or products. Must be pure, and may run on
  // any thread. Runs also when its entries are absent. Any error rejects the whole update. One
  // about an entry must be made by fault.h, so that its object can be set aside.
  using Function = std::function<std::shared_ptr<const Compiled>(
      const Snapshot& draft, const Limits& limits, Findings& findings)>;

  std::string name;
  // The keys that it reads with FindControl(). It runs again only when one of them has changed.
  // With none, it may read any key and runs on every update.
  std::vector<std::string> keys;
  Function compile;
  // On a few kilobytes of entries it is sure to take microseconds: no pattern, loop or template.
  bool quick = false;
  // Whether a text for one of its keys would set up a guard. A slip in that entry's name is then an
  // error. May be null.
  bool (*is_guard)(std::string_view text) = nullptr;
};

}  // namespace hotconf
