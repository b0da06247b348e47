// One pass over the disk: steps are taken, and every component is compared with its goal.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/roles/static_pods/role/slot.h"
#include "agent/roles/static_pods/role/step.h"
#include "config/store.h"
#include "watchers/source/source.h"

namespace hotconf::staticpods {

struct SurveyInput {
  SnapshotPtr snapshot;  // May be null.
  std::optional<SourceState> patch_folder;
  std::vector<std::string> allow_unverified;
  std::vector<Step> steps;
};

struct Survey {
  std::vector<ComponentStatus> components;  // In the order of the agent file.
  Findings patch_folder;
};

// Blocks; one thread at a time.
class Surveyor {
 public:
  Surveyor(const Options& options, const std::filesystem::path& state_folder, std::string hash_key);

  Survey Run(const SurveyInput& input);

 private:
  ComponentStatus Visit(const std::string& component, const Goal* goal,
                        const std::vector<Step>& steps);

  const Options options_;
  const std::string hash_key_;
  std::map<std::string, Slot> slots_;
};

}  // namespace hotconf::staticpods
