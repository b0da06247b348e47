#include "tests/unit/support/files.h"

#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include "base/core/files.h"

namespace hotconf::test {

TempDir::TempDir() {
  std::string pattern = std::filesystem::temp_directory_path() / "hotconf-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  path_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TempDir::Write(const std::filesystem::path& name,
                                     std::string_view bytes) const {
  std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

std::filesystem::path ProjectPath(std::string_view relative) {
  return std::filesystem::path(HOTCONF_SOURCE_DIR) / relative;
}

std::string ReadProjectFile(std::string_view relative) {
  Result<std::string> text = ReadFile(ProjectPath(relative), 64 * kMiB);
  if (!text.ok()) throw std::runtime_error(text.error().ToString());
  return *std::move(text);
}

}  // namespace hotconf::test
