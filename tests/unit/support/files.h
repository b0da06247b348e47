#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace hotconf::test {

// A new folder, removed with all that it holds on destruction.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::filesystem::path& path() const { return path_; }
  // Writes in place, making the folders on the way. Returns the file's path.
  std::filesystem::path Write(const std::filesystem::path& name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

// A file of the project, such as "tests/vectors/go_scalars.json".
std::filesystem::path ProjectPath(std::string_view relative);
std::string ReadProjectFile(std::string_view relative);

}  // namespace hotconf::test
