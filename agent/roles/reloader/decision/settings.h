// The flags that bear on which workload is restarted, when, and how.
#pragma once

#include <chrono>
#include <string>

#include "base/core/time.h"

namespace hotconf::reloader {

// The annotations that a flag can rename.
struct AnnotationNames {
  std::string automatic = "reloader.stakater.com/auto";
  std::string config_map_auto = "configmap.reloader.stakater.com/auto";
  std::string secret_auto = "secret.reloader.stakater.com/auto";
  std::string config_map_reload = "configmap.reloader.stakater.com/reload";
  std::string secret_reload = "secret.reloader.stakater.com/reload";
  std::string search = "reloader.stakater.com/search";
  std::string match = "reloader.stakater.com/match";
  std::string ignore = "reloader.stakater.com/ignore";
  std::string pause_period = "deployment.reloader.stakater.com/pause-period";
  std::string paused_at = "deployment.reloader.stakater.com/paused-at";
};

enum class Strategy { kEnvVars, kAnnotations };

struct Settings {
  AnnotationNames names;
  Strategy strategy = Strategy::kEnvVars;
  bool auto_reload_all = false;
  bool reload_on_create = false;
  bool reload_on_delete = false;
  bool selects_sources = false;  // Then one that seems deleted may only have lost a label.
  // A restart waits until the workload's sources have been quiet for this long.
  Duration settle = std::chrono::seconds(2);

  // Sources that are never quiet put it off for no longer than this.
  Duration longest_settle() const { return 5 * settle; }
};

}  // namespace hotconf::reloader
