#pragma once

#include <map>
#include <string>
#include <string_view>

#include "agent/roles/outputs/folder/directory.h"
#include "agent/roles/outputs/folder/manifest.h"

namespace hotconf::folder {

// One writer's share of a folder: a lock, and names for its own files. Those of the first are
// ..hotconf, ..data and so on, and those of the second ..hotconf.2 and ..data.2. Blocking.
class Slot {
 public:
  explicit Slot(int number = 1) : number_(number) {}

  // Finds the slot of `writer`, or gives it one, and locks it for as long as `root` is open.
  static Result<Slot> Claim(const Directory& root, const Writer& writer);
  // The manifests of all that have one.
  static Result<std::map<Slot, Manifest>> ReadAll(const Directory& root);
  // The one of those that belongs to `writer`, or else the first that is free.
  static Slot For(const std::map<Slot, Manifest>& slots, const Writer& writer);

  // An empty one if there is none.
  Result<Manifest> ReadManifest(const Directory& root) const;
  Result<void> WriteManifest(const Directory& root, const Manifest& manifest, bool sync) const;
  bool HeldByAnother(const Directory& root) const;

  std::string manifest() const { return Name("..hotconf"); }
  std::string data() const { return Name("..data"); }
  std::string verified() const { return Name("..verified"); }
  std::string earlier() const { return Name("..earlier"); }
  std::string replaced() const { return Name("..replaced"); }
  std::string record() const { return Name("..delivery"); }
  // Of sets and temporary files: whatever has it and is not in use can be removed.
  std::string scratch_prefix() const { return manifest() + "-"; }
  std::string ScratchName() const;
  // Of any slot.
  static bool IsScratchName(std::string_view name);
  // The target of the link for a top-level name.
  std::string ThroughData(const std::string& name) const { return data() + "/" + name; }

  auto operator<=>(const Slot&) const = default;

 private:
  std::string Name(const std::string& stem) const;
  bool Lock(const Directory& root) const;

  int number_;
};

}  // namespace hotconf::folder
