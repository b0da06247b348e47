#include "agent/host/runtime/plan_watch.h"

#include <algorithm>
#include <utility>

#include "base/core/hash.h"
#include "watchers/file/file_source.h"

namespace hotconf {

void PlanWatch::Follow(const RolePlans& plans, const Limits& limits) {
  auto earlier = std::exchange(files_, {});
  for (const auto& [section, plan] : plans) {
    for (const auto& [path, hash] : plan->files()) {
      std::unique_ptr<Source>& source = earlier[path].source;
      if (!source) source = OpenFileSource(loop_, {.path = path}, limits, on_change_);
      files_.emplace(path, Watched{hash, std::move(source)});
    }
  }
}

bool PlanWatch::outdated() const {
  return std::ranges::any_of(files_, [](const auto& file) {
    const SourceState& state = file.second.source->state();
    if (!state.loaded) return false;
    const Bytes text = state.objects.empty() ? nullptr : state.objects.front()->document;
    return !text || Sha256(*text) != file.second.hash;
  });
}

}  // namespace hotconf
