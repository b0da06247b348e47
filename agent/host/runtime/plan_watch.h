#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "agent/host/runtime/agent_file.h"
#include "watchers/source/source.h"

namespace hotconf {

// Watches the files that roles' plans were read from, such as templates, as sources are watched.
// Control loop only.
class PlanWatch {
 public:
  PlanWatch(Loop& loop, std::function<void()> on_change)
      : loop_(loop), on_change_(std::move(on_change)) {}

  // These are the plans in force now.
  void Follow(const RolePlans& plans, const Limits& limits);
  // Whether a file has something else in it than its plan was read from, or is gone.
  bool outdated() const;

 private:
  struct Watched {
    std::string hash;
    std::unique_ptr<Source> source;
  };

  Loop& loop_;
  const std::function<void()> on_change_;
  std::map<std::filesystem::path, Watched> files_;
};

}  // namespace hotconf
