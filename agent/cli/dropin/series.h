// The other tools' metrics, worked out from hotconf's own. Control loop only.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/host/admin/extras.h"

namespace hotconf::dropin {

struct Webhooks {
  std::vector<std::string> labels;  // Of each target of the agent's one output.
  bool has_malformed = false;       // Another, which can never be called.
  // The original would have given up after one attempt, and alerts go by that.
  bool one_attempt_counts = false;
};

// configmap_reload_*.
admin::Extras::Measure ConfigmapReloadSeries(Webhooks webhooks);

// reloader_*. `method` is "http" or "signal".
admin::Extras::Measure ReloaderSeries(std::string method);

}  // namespace hotconf::dropin
