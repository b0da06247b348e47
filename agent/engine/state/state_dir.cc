#include "agent/engine/state/state_dir.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/core/children.h"
#include "base/core/hash.h"
#include "base/core/text.h"
#include "base/document/scalars.h"
#include "base/loop/predecessor.h"

namespace hotconf {
namespace {

constexpr const char* kIndexFile = "state.json";
constexpr const char* kBlobFolder = "blobs";
constexpr const char* kHashKeyFile = "hash-key";
constexpr const char* kDamagedSuffix = ".damaged";
constexpr std::string_view kUnsavedNote = "unsaved";
constexpr size_t kHashKeyBytes = 32;
constexpr size_t kMaxStateFileBytes = 2048 * kMiB;

// It is there, and nothing is known of what is in it.
bool IsUnreadable(const Result<std::string>& read) {
  return !read.ok() && read.error().code == ErrorCode::kUnavailable;
}

std::optional<UnsavedState> ParseUnsavedNote(std::string_view name) {
  const std::vector<std::string_view> parts = Split(name, '.');
  if (parts.size() != 3 || parts[0] != kUnsavedNote) return std::nullopt;
  const Result<int64_t> generation = ParseInt64(parts[1]);
  const Result<int64_t> pinned = ParseInt64(parts[2]);
  if (!generation.ok() || !pinned.ok() || *generation < 0 || *pinned < 0) return std::nullopt;
  return UnsavedState{static_cast<uint64_t>(*generation), static_cast<uint64_t>(*pinned)};
}

// 0 if there is no such file, and nothing if there is no telling.
std::optional<ino_t> InodeOf(const std::filesystem::path& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) == 0) return file.st_ino;
  return errno == ENOENT ? std::optional<ino_t>(0) : std::nullopt;
}

Result<UniqueFd> MakeAndLock(const std::filesystem::path& path) {
  if (Result<void> made = MakeFolder(path, 0700); !made.ok()) return made.error();
  // The lock is on the folder itself, so that taking it needs no room on the disk.
  UniqueFd lock(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct stat folder {};
  if (!lock.valid() || fstat(lock.get(), &folder) != 0) {
    return Error::FromErrno("cannot open stateDir", errno).In(path.native());
  }
  Result<bool> locked = false;
  TakeFromPredecessor([&] {
    locked = TryLockFolder(lock.get());
    return !locked.ok() || *locked;
  });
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
  auto folder = std::make_unique<StateDir>(path, *std::move(lock));
  Result<void> loaded = folder->LoadHashKey();
  if (loaded.ok()) loaded = folder->LoadUnsaved();
  if (loaded.ok()) loaded = folder->LoadState();
  if (loaded.ok()) return folder;
  Error error = loaded.error().In(path.native());
  error.message +=
      "; the saved state is left as it is, so start again once it can be read, or move stateDir "
      "away to start without it";
  return error;
}

StateDir::StateDir(std::filesystem::path path, UniqueFd lock)
    : path_(std::move(path)), lock_(std::move(lock)), blobs_(path_ / kBlobFolder) {}

Result<void> StateDir::LoadHashKey() {
  Result<std::string> key = ReadFile(path_ / kHashKeyFile, 2 * kHashKeyBytes);
  if (IsUnreadable(key)) return key.error();
  hash_key_saved_ = key.ok() && key->size() == 2 * kHashKeyBytes;
  hash_key_ = hash_key_saved_ ? *std::move(key) : RandomHex(kHashKeyBytes);
  return {};
}

Result<void> StateDir::LoadUnsaved() {
  return VisitChildren(lock_.get(), ".", [this](const Child& child) {
    found_.unsaved = ParseUnsavedNote(child.name);
    if (found_.unsaved) unsaved_note_ = child.name;
    return !found_.unsaved;
  });
}

Result<void> StateDir::LoadState() {
  std::optional<Error> unreadable;
  const auto read = [&unreadable](const std::filesystem::path& file) {
    Result<std::string> bytes = ReadFile(file, kMaxStateFileBytes);
    if (IsUnreadable(bytes)) unreadable = bytes.error();
    return bytes;
  };
  const Result<std::string> text = read(path_ / kIndexFile);
  if (text.ok() || text.error().code != ErrorCode::kNotFound) {
    const auto read_blob = [&](const std::string& name) {
      in_use_.push_back(blobs_.Claim(name));
      return read(blobs_.path() / name);
    };
    Result<SavedState> state = text.ok() ? DecodeState(*text, read_blob) : text.error();
    if (unreadable) return *unreadable;
    if (state.ok()) {
      found_.saved = *std::move(state);
    } else {
      in_use_.clear();
      SetAside(state.error());
    }
  }
  // A crash may have come between a save and the removal of the note.
  if (found_.saved && found_.unsaved && found_.unsaved->generation < found_.saved->generation) {
    found_.unsaved.reset();
  }
  const std::filesystem::path aside = path_ / (std::string(kIndexFile) + kDamagedSuffix);
  if (!found_.damage && access(aside.c_str(), F_OK) == 0) {
    found_.damage =
        Error{"an earlier start found the saved state damaged, and set aside this file"}.In(
            aside.native());
  }
  if (found_.damage) {
    found_.damage->message +=
        "; any rollback or hold that it had is not in force, and `hotconf reload` accepts that";
  }
  return {};
}

// Renaming works on a full disk. Only the latest damaged state is kept.
void StateDir::SetAside(const Error& damage) {
  for (const std::string name : {kIndexFile, kBlobFolder}) {
    std::error_code absent;
    std::filesystem::remove_all(path_ / (name + kDamagedSuffix), absent);
    std::filesystem::rename(path_ / name, path_ / (name + kDamagedSuffix), absent);
  }
  found_.damage = Error{"the saved state is damaged, and was set aside as state.json.damaged: " +
                        damage.message}
                      .In((path_ / kIndexFile).native());
}

Result<void> StateDir::Save(const SavedState& state, const RulesPtr& rules, bool persist_secrets) {
  if (Result<void> locked = KeepLocked(); !locked.ok()) return locked;
  Result<void> saved = SaveWhole(state, {rules, persist_secrets, hash_key_});
  if (!saved.ok()) {
    NoteUnsaved({state.generation, state.pin ? state.pin->generation : 0});
  } else if (!unsaved_note_.empty()) {
    unlinkat(lock_.get(), std::exchange(unsaved_note_, "").c_str(), 0);
    fsync(lock_.get());
  }
  return saved;
}

// An empty file, whose name says it all. Making it takes no descriptor either.
void StateDir::NoteUnsaved(const UnsavedState& summary) {
  const std::string name =
      fmt::format("{}.{}.{}", kUnsavedNote, summary.generation, summary.pinned);
  if (name == unsaved_note_) return;
  const int folder = lock_.get();
  if (renameat(folder, unsaved_note_.c_str(), folder, name.c_str()) == 0 ||
      mknodat(folder, name.c_str(), S_IFREG | 0600, 0) == 0) {
    unsaved_note_ = name;
    fsync(folder);
  }
}

// A blob is durable before an index names it, and goes only once an index without it is durable.
Result<void> StateDir::SaveWhole(const SavedState& state, const SecretsPolicy& policy) {
  if (Result<void> saved = SaveHashKey(); !saved.ok()) return saved;
  if (!blobs_.IsAsSwept()) {
    saved_.reset();
    if (Result<void> surveyed = blobs_.Survey(); !surveyed.ok()) return surveyed;
    blobs_.Sweep();  // What a crash has left.
  }
  Result<void> done;
  const auto write_blob = [&](const std::string& name, std::string_view bytes) {
    BlobClaim claim = blobs_.Claim(name);
    if (done.ok()) done = blobs_.Write(name, bytes);
    return claim;
  };
  if (EncodedState next = EncodeState(state, policy, write_blob, saved_ ? &*saved_ : nullptr);
      done.ok()) {
    done = Commit(std::move(next));
  }
  blobs_.Sweep();
  return done;
}

Result<void> StateDir::Commit(EncodedState next) {
  const std::filesystem::path index = path_ / kIndexFile;
  const std::optional<ino_t> before = InodeOf(index);
  Result<void> replaced = ReplaceFile(index, next.index, 0600);
  if (replaced.ok()) {
    in_use_ = {next.root};
    saved_ = std::move(next);
  } else if (!before || before != InodeOf(index)) {
    in_use_.push_back(next.root);  // It may be in place, and only not durable.
  }
  return replaced;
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
