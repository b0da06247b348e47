#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "agent/engine/state/saved_state.h"
#include "base/core/files.h"

namespace hotconf {

// The `stateDir` folder, locked for as long as this lives. Every call blocks. One thread at a time,
// except for the accessors.
class StateDir {
 public:
  // Makes the folder, private to this user. Fails if another process has it.
  static Result<std::unique_ptr<StateDir>> Open(const std::filesystem::path& path);
  StateDir(std::filesystem::path path, UniqueFd lock);

  const std::filesystem::path& path() const { return path_; }
  const std::string& hash_key() const { return hash_key_; }

  // Nothing if no state has been saved. A damaged one is set aside, and the error says where.
  Result<std::optional<SavedState>> Load();
  // After a failure or a crash at any point, Load() gives this state or the one before.
  Result<void> Save(const EncodedState& state);

 private:
  Result<void> KeepLocked();
  Result<void> SaveHashKey();

  const std::filesystem::path path_;
  UniqueFd lock_;
  std::string hash_key_;
  bool hash_key_saved_ = false;
};

}  // namespace hotconf
