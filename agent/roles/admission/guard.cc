#include "agent/roles/admission/guard.h"

#include <algorithm>
#include <utility>

namespace hotconf::guard {

Guard::Guard(Host host, const std::vector<GuardSpec>& specs) : host_(std::move(host)) {
  Reconfigure(specs);
}

void Guard::Reconfigure(const std::vector<GuardSpec>& specs) {
  std::vector<Guarded> earlier = std::exchange(guarded_, {});
  for (const GuardSpec& spec : specs) {
    const auto same = std::ranges::find_if(
        earlier, [&spec](const Guarded& other) { return other.agent && other.spec.SameAs(spec); });
    guarded_.push_back({spec, same != earlier.end() ? std::move(same->agent)
                                                    : std::make_unique<GuardedAgent>(host_, spec)});
  }
}

void Guard::Judge(const Proposal& proposal, std::function<void(const Ruling&)> done) {
  struct Hearing {
    ObjectId edited;
    std::vector<Preview> previews;  // In the order of the agents, so that the answer is stable.
    size_t awaited;
    std::function<void(const Ruling&)> done;
  };
  const size_t agents = 1 + guarded_.size();
  const auto hearing = std::make_shared<Hearing>(
      Hearing{proposal.object->id, std::vector<Preview>(agents), agents, std::move(done)});
  const auto heard_as = [&hearing](size_t i) {
    return [hearing, i](const Preview& preview) {
      hearing->previews[i] = preview;
      if (--hearing->awaited > 0) return;
      Ruling ruling;
      for (const Preview& each : hearing->previews) AddPreview(each, hearing->edited, ruling);
      hearing->done(ruling);
    };
  };
  host_.engine.preview(proposal, heard_as(0));
  for (size_t i = 1; i < agents; ++i) guarded_[i - 1].agent->Preview(proposal, heard_as(i));
}

RoleHealth Guard::health() const {
  RoleHealth health;
  for (const Guarded& guarded : guarded_) health.Add(guarded.agent->health(guarded.spec.name));
  return health;
}

}  // namespace hotconf::guard
