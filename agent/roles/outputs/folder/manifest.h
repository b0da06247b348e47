#pragma once

#include <string>
#include <string_view>

#include "agent/roles/outputs/folder/file.h"
#include "base/core/result.h"

namespace hotconf::folder {

// What hotconf has put in a folder, and so may remove. It is kept in that folder, so that it needs
// no state directory and lasts just as long as the files do.
struct Manifest {
  Names files;
  Names folders;  // Real ones that hotconf made; not those that were there already.

  std::string Serialize() const;
  // Fails only on a version that is not ours. Damaged text owns nothing.
  static Result<Manifest> Parse(std::string_view text);

  bool operator==(const Manifest&) const = default;
};

}  // namespace hotconf::folder
