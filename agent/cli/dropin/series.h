// The other tools' metrics, worked out from hotconf's own. Control loop only.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/host/admin/extras.h"

namespace hotconf::dropin {

// configmap_reload_*. `webhooks` has the label of each target of the agent's one output.
admin::Extras::Measure ConfigmapReloadSeries(std::vector<std::string> webhooks);

// Those of reloader_* that say whether reloads succeed.
void MeasureAsReloader(const Agent& agent, Metrics& metrics);

}  // namespace hotconf::dropin
