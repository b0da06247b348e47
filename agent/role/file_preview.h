#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/core/result.h"

namespace hotconf {

// The files that one folder is to hold, for `hotconf render`. Nothing here delivers them, or
// changes that folder. Blocking.
class FilePreview {
 public:
  virtual ~FilePreview() = default;

  virtual std::string name() const = 0;
  virtual std::filesystem::path directory() const = 0;

  // Each file under a heading. This and Diff() show nothing that is confidential.
  virtual std::string Listing() const = 0;
  // From the files in place to these, as `diff -u` prints it. Empty if their bytes are the same.
  virtual Result<std::string> Diff() const = 0;
  // Writes the files whole into `folder`. None may land at or below a path of `spared`.
  virtual Result<void> WriteTo(const std::filesystem::path& folder,
                               const std::vector<std::filesystem::path>& spared) const = 0;
};

}  // namespace hotconf
