#include "agent/engine/state/state_dir.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <set>

#include "base/core/hash.h"

namespace hotconf {
namespace {

constexpr const char* kIndexFile = "state.json";
constexpr const char* kBlobFolder = "blobs";
constexpr const char* kHashKeyFile = "hash-key";
constexpr size_t kHashKeyBytes = 32;
constexpr size_t kMaxStateFileBytes = 2048 * kMiB;

Result<UniqueFd> MakeAndLock(const std::filesystem::path& path) {
  if (Result<void> made = MakeFolder(path, 0700); !made.ok()) return made.error();
  // The lock is on the folder itself, so that taking it needs no room on the disk.
  UniqueFd lock(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct stat folder {};
  if (!lock.valid() || fstat(lock.get(), &folder) != 0) {
    return Error::FromErrno("cannot open stateDir", errno).In(path.native());
  }
  const Result<bool> locked = TryLockFolder(lock.get());
  if (!locked.ok()) return locked.error().In(path.native());
  if (!*locked) {
    return Error{"is in use by another hotconf; give each agent a stateDir of its own"}.In(
        path.native());
  }
  // A sticky folder is shared on purpose, and an emptyDir belongs to root. The files are private
  // in any case.
  if ((folder.st_mode & S_ISVTX) == 0) fchmod(lock.get(), 0700);
  return lock;
}

}  // namespace

Result<std::unique_ptr<StateDir>> StateDir::Open(const std::filesystem::path& path) {
  Result<UniqueFd> lock = MakeAndLock(path);
  if (!lock.ok()) return lock.error();
  return std::make_unique<StateDir>(path, *std::move(lock));
}

StateDir::StateDir(std::filesystem::path path, UniqueFd lock)
    : path_(std::move(path)), lock_(std::move(lock)) {
  Result<std::string> key = ReadFile(path_ / kHashKeyFile, 2 * kHashKeyBytes);
  hash_key_saved_ = key.ok() && key->size() == 2 * kHashKeyBytes;
  hash_key_ = hash_key_saved_ ? *std::move(key) : RandomHex(kHashKeyBytes);
}

Result<std::optional<SavedState>> StateDir::Load() {
  const std::filesystem::path index = path_ / kIndexFile;
  const Result<std::string> text = ReadFile(index, kMaxStateFileBytes);
  if (!text.ok() && text.error().code == ErrorCode::kNotFound) return std::nullopt;
  Result<SavedState> state =
      !text.ok() ? text.error() : DecodeState(*text, [this](const std::string& name) {
        return ReadFile(path_ / kBlobFolder / name, kMaxStateFileBytes);
      });
  if (state.ok()) return *std::move(state);

  // Renaming works on a full disk. Only the latest damaged state is kept.
  for (const std::string name : {kIndexFile, kBlobFolder}) {
    std::error_code absent;
    std::filesystem::remove_all(path_ / (name + ".damaged"), absent);
    std::filesystem::rename(path_ / name, path_ / (name + ".damaged"), absent);
  }
  return Error{
      "the saved state is damaged or unreadable, and was set aside as state.json.damaged: " +
      state.error().message}
      .In(index.native());
}

Result<void> StateDir::Save(const EncodedState& state) {
  if (Result<void> locked = KeepLocked(); !locked.ok()) return locked;
  if (Result<void> saved = SaveHashKey(); !saved.ok()) return saved;
  const std::filesystem::path blobs = path_ / kBlobFolder;
  if (Result<void> made = MakeFolder(blobs, 0700); !made.ok()) return made;
  std::set<std::string> unused;
  for (const std::filesystem::path& blob : ListFolder(blobs)) unused.insert(blob.filename());
  for (const auto& [name, bytes] : state.blobs) {
    if (unused.erase(name) != 0) continue;
    if (Result<void> saved = ReplaceFile(blobs / name, *bytes, 0600); !saved.ok()) return saved;
  }
  if (Result<void> saved = ReplaceFile(path_ / kIndexFile, state.index, 0600); !saved.ok()) {
    return saved;
  }
  std::error_code later;
  for (const std::string& name : unused) std::filesystem::remove(blobs / name, later);
  return {};
}

// The folder may have been removed or replaced since it was locked.
Result<void> StateDir::KeepLocked() {
  struct stat locked {};
  struct stat there {};
  if (fstat(lock_.get(), &locked) == 0 && stat(path_.c_str(), &there) == 0 &&
      locked.st_dev == there.st_dev && locked.st_ino == there.st_ino) {
    return {};
  }
  Result<UniqueFd> lock = MakeAndLock(path_);
  if (!lock.ok()) return lock.error();
  lock_ = *std::move(lock);
  hash_key_saved_ = false;
  return {};
}

Result<void> StateDir::SaveHashKey() {
  if (hash_key_saved_) return {};
  Result<void> saved = ReplaceFile(path_ / kHashKeyFile, hash_key_, 0600);
  hash_key_saved_ = saved.ok();
  return saved;
}

}  // namespace hotconf
