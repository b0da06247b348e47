#pragma once

#include <functional>
#include <string_view>

#include "base/core/result.h"

namespace hotconf {

struct Child {
  std::string_view name;
  bool may_be_link = false;  // Some file systems do not say, and then this is true of all.
};

// Calls `visit` for what a folder holds, in no order and without "." and "..", until it returns
// false. A relative `path` starts at the open folder `base`, or AT_FDCWD. Blocks.
//
// std::filesystem::directory_iterator cannot start at an open folder, and spends longer on making a
// path of each name than the kernel does on the list.
Result<void> VisitChildren(int base, const char* path,
                           const std::function<bool(const Child&)>& visit);

}  // namespace hotconf
