#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agent/engine/state/blob_folder.h"
#include "agent/engine/state/state_format.h"
#include "base/core/files.h"

namespace hotconf {

// Where a process had got to when it could no longer save.
struct UnsavedState {
  uint64_t generation = 0;
  uint64_t pinned = 0;  // The generation that was rolled back to, or 0.
};

struct FoundState {
  std::optional<SavedState> saved;
  std::optional<UnsavedState> unsaved;  // Later than `saved`.
  std::optional<Error> damage;          // A state has been set aside, now or at an earlier start.
};

// The `stateDir` folder, locked for as long as this lives. Every call blocks. One thread at a time,
// except for the accessors.
class StateDir {
 public:
  // Makes the folder, private to this user, and reads it. A state that is read and found wrong is
  // set aside. Fails, and changes nothing, if one cannot be read or another process has the folder.
  static Result<std::unique_ptr<StateDir>> Open(const std::filesystem::path& path);
  StateDir(std::filesystem::path path, UniqueFd lock);

  const std::filesystem::path& path() const { return path_; }
  const std::string& hash_key() const { return hash_key_; }

  // What Open() found. Call once.
  FoundState TakeFound() { return std::exchange(found_, {}); }
  // After a failure or a crash at any point, Open() finds this state or the one before. After a
  // failure it finds an UnsavedState too, which takes no room, if the disk still takes a file's
  // name.
  Result<void> Save(const SavedState& state, const RulesPtr& rules, bool persist_secrets);

 private:
  Result<void> LoadHashKey();
  Result<void> LoadState();
  Result<void> LoadUnsaved();
  void SetAside(const Error& damage);
  Result<void> SaveWhole(const SavedState& state, const SecretsPolicy& policy);
  Result<void> Commit(EncodedState next);
  void NoteUnsaved(const UnsavedState& summary);
  Result<void> KeepLocked();
  Result<void> SaveHashKey();

  const std::filesystem::path path_;
  UniqueFd lock_;
  std::string hash_key_;
  bool hash_key_saved_ = false;
  FoundState found_;
  std::string unsaved_note_;  // Its name, if there is one.
  BlobFolder blobs_;
  std::vector<BlobClaim> in_use_;      // For each index that a start might find.
  std::optional<EncodedState> saved_;  // The last, while its blobs are known to be there.
};

}  // namespace hotconf
