#include "agent/roles/admission/guard.h"

#include <algorithm>
#include <utility>

namespace hotconf::guard {

Guard::Guard(const Host& host, const std::vector<GuardSpec>& specs)
    : own_engine_(host.engine),
      connections_{host.loop, host.http, host.kube},
      changed_(host.changed) {
  Reconfigure(specs);
}

void Guard::Reconfigure(const std::vector<GuardSpec>& specs) {
  std::vector<Guarded> earlier = std::exchange(guarded_, {});
  for (const GuardSpec& spec : specs) {
    const auto same = std::ranges::find_if(
        earlier, [&spec](const Guarded& other) { return other.engine && other.spec.SameAs(spec); });
    if (same != earlier.end()) {
      guarded_.push_back({spec, std::move(same->engine)});
      continue;
    }
    guarded_.push_back(
        {spec, std::make_unique<Engine>(connections_, silence_,
                                        EngineConfig{.rules = spec.rules, .sources = spec.sources},
                                        Engine::Options{.advisory = true, .on_status = changed_})});
  }
}

void Guard::Judge(const Proposal& proposal, std::function<void(const Ruling&)> done) {
  struct Hearing {
    ObjectId edited;
    std::vector<Preview> previews;  // In the order of the engines, so that the answer is stable.
    size_t awaited;
    std::function<void(const Ruling&)> done;
  };
  std::vector<Engine*> engines = {&own_engine_};
  for (const Guarded& guarded : guarded_) engines.push_back(guarded.engine.get());
  const auto hearing = std::make_shared<Hearing>(Hearing{
      proposal.object->id, std::vector<Preview>(engines.size()), engines.size(), std::move(done)});

  for (size_t i = 0; i < engines.size(); ++i) {
    engines[i]->Preview(proposal, [hearing, i](const Preview& preview) {
      hearing->previews[i] = preview;
      if (--hearing->awaited > 0) return;
      Ruling ruling;
      for (const Preview& each : hearing->previews) AddPreview(each, hearing->edited, ruling);
      hearing->done(ruling);
    });
  }
}

RoleHealth Guard::health() const {
  RoleHealth health;
  for (const Guarded& guarded : guarded_) {
    for (const SourceStatus& source : guarded.engine->SourceStatuses()) {
      const bool yet_to_be_made =
          source.state == "missing" && source.kind == ObjectKind::kConfigMap;
      if (source.problem && !yet_to_be_made) {
        Error& problem = health.problems.emplace_back(*source.problem);
        problem.key = guarded.spec.name;
      } else if (source.state == "loading") {
        health.waiting_for.push_back(source.name + " of " + guarded.spec.name);
      }
    }
  }
  return health;
}

}  // namespace hotconf::guard
