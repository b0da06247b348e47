#include "agent/host/admin/default_socket.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/core/files.h"
#include "base/core/text.h"

namespace hotconf::admin {
namespace {

constexpr const char* kSocketName = "admin.sock";

// systemd separates several folders with colons.
std::filesystem::path FolderIn(const char* variable) {
  const char* value = std::getenv(variable);
  return Split(value != nullptr ? value : "", ':').front();
}

// The same from every shell of this user, with or without a login session.
std::filesystem::path UserFolder(const std::filesystem::path& shared = "/tmp") {
  return shared / ("hotconf-" + std::to_string(geteuid()));
}

// Anyone can make a folder of that name first.
bool IsPrivateFolder(const std::filesystem::path& path) {
  struct stat folder {};
  return lstat(path.c_str(), &folder) == 0 && S_ISDIR(folder.st_mode) &&
         folder.st_uid == geteuid() && (folder.st_mode & 077) == 0;
}

}  // namespace

Result<std::filesystem::path> PrepareRuntimeFolder(const std::filesystem::path& shared) {
  if (auto given = FolderIn("RUNTIME_DIRECTORY"); !given.empty()) return given;
  std::filesystem::path folder = UserFolder(shared);
  if (Result<void> made = MakeFolder(folder, 0700); !made.ok()) return made.error();
  if (IsPrivateFolder(folder)) return folder;
  return Error{"is not a folder private to this user"}.In(folder.native());
}

Result<std::filesystem::path> PrepareDefaultSocket() {
  const Result<std::filesystem::path> folder = PrepareRuntimeFolder("/tmp");
  if (!folder.ok()) return folder.error();
  return *folder / kSocketName;
}

std::vector<std::filesystem::path> DefaultSockets() {
  std::vector<std::filesystem::path> sockets;
  if (const auto folder = FolderIn("RUNTIME_DIRECTORY"); !folder.empty()) {
    sockets.push_back(folder / kSocketName);
  }
  if (IsPrivateFolder(UserFolder())) sockets.push_back(UserFolder() / kSocketName);
  sockets.push_back(std::filesystem::path("/run/hotconf") / kSocketName);
  return sockets;
}

}  // namespace hotconf::admin
