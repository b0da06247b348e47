#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "agent/halt/halt.h"
#include "agent/roles/static_pods/manifests/operations.h"
#include "agent/roles/static_pods/role/probe.h"
#include "base/core/result.h"

namespace hotconf::staticpods {

// A manifest's text, or none if there is no file.
using Manifest = std::optional<std::string>;

// A write whose outcome is not known yet.
struct Trial {
  bool restoring = false;
  bool began_ill = false;  // The node failed a probe before the latest write.
  std::string digest;      // Of what is being tried.
  Manifest previous;       // From before the first write: the way back.
  Manifest replaced;       // From before the latest write, to tell whether a crash came first.
  Listeners listeners;     // From before the latest write.
};

// What must survive a crash for one component. It is stored before each write of the manifest.
struct Ledger {
  Manifest base;
  Manifest written;  // What the manifest holds, unless someone else has changed it.
  manifests::Removals removals;
  std::optional<Trial> trial;
  std::optional<halt::Halt> failure;  // Until the Lease has it.
  std::string
      inconclusive;  // The digest of a trial that began ill and failed, until the node is well.

  std::string Encode() const;
  static Result<Ledger> Decode(std::string_view text);
};

}  // namespace hotconf::staticpods
