// How the sidecar of one pod is to run: in which image, as whom, and on which port. Pure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/cli/inject/annotations.h"
#include "agent/cli/inject/live_volume.h"
#include "agent/cli/inject/pod.h"

namespace hotconf::inject {

// In the sidecar. They are apart from all that the program's image or mounts may have.
inline constexpr const char* kAgentFolder = "/hotconf/agent";
inline constexpr const char* kBundleFolder = "/hotconf/bundle";
inline constexpr const char* kRunFolder = "/hotconf/run";
inline std::string FolderOf(const std::string& volume) { return "/hotconf/volumes/" + volume; }

struct Plan {
  // What the sidecar takes from the program's container. Each includes those before it.
  enum class Likeness {
    kNone,
    kUser,          // To signal the program, or to own files that only it may read.
    kImage,         // Only the image knows who that user is.
    kSurroundings,  // Its variables, mounts and securityContext, to run commands as it would.
  };

  Wishes wishes;
  Pod pod;
  std::vector<LiveVolume> volumes;
  Container program;
  Likeness likeness = Likeness::kNone;
  std::optional<int64_t> user;  // Nothing if the image or the cluster decides.
  std::optional<int64_t> port;  // Of its metrics listener, if it has one.

  bool IsLive(const std::string& volume) const;
  // For a container that need not be like the program.
  std::optional<int64_t> unprivileged_user() const;
  // A check may read several volumes, so none could be the first to be filled.
  bool fills_before_checking() const { return volumes.size() > 1 && !wishes.check.is_null(); }
  // Whether a rollout has no evidence but the answers to `notify`.
  bool passes_by_answer() const { return !wishes.rollout.is_null() && wishes.check.is_null(); }
};

// Of use only if it adds no error.
Plan MakePlan(const Node& pod_template, Errors& errors);

}  // namespace hotconf::inject
