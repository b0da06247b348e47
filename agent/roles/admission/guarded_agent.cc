#include "agent/roles/admission/guarded_agent.h"

#include <utility>

#include "agent/engine/reload/verdict_input.h"

namespace hotconf::guard {

GuardedAgent::GuardedAgent(const Host& host, const GuardSpec& spec)
    : host_(host), rules_(spec.rules), wake_(host.loop), previewer_(host.loop), judge_(host.loop) {
  const WatchedSource::Hooks hooks{[this](WatchedSource::Event event) {
    dirty_ = dirty_ || event == WatchedSource::Event::kTaken;
    Wake();
  }};
  sources_ = sources_.Successor(spec.sources, /*share=*/false, [&](const SourceSpec& source) {
    return std::make_shared<WatchedSource>(source, Connections{host.loop, host.http, host.kube},
                                           nullptr, rules_, silence_.Get(""), hooks);
  });
}

void GuardedAgent::Preview(const Proposal& proposal, Previewer::Done done) {
  previewer_.Submit(rules_, sources_, last_valid_, host_.kube, proposal, std::move(done));
}

RoleHealth GuardedAgent::health(const std::string& name) const {
  RoleHealth health;
  for (const auto& source : sources_) {
    const SourceStatus status = source->Status(*last_valid_, /*pinned=*/false);
    const bool yet_to_be_made =
        status.state == SourceStatus::State::kMissing && status.kind == kConfigMapKind;
    if (status.problem && !yet_to_be_made) {
      health.problems.emplace_back(*status.problem).key = name;
    } else if (status.state == SourceStatus::State::kLoading) {
      health.waiting_for.push_back(status.name + " of " + name);
    }
  }
  return health;
}

void GuardedAgent::Wake() {
  wake_.Start(Duration::zero(), [this] { JudgeNewContent(); });
  host_.changed();
}

void GuardedAgent::JudgeNewContent() {
  if (judging_ || !dirty_ || !sources_.Obstacles().empty()) return;
  judging_ = true;
  dirty_ = false;
  const VerdictInput input{
      .rules = rules_, .contents = sources_.Contents(), .running = last_valid_, .release = true};
  judge_.Submit([input] { return ReachVerdict(input); },
                [this](const VerdictOutput& result) {
                  judging_ = false;
                  sources_.Remember(result.contents, {.published = result.verdict.ok()});
                  if (result.verdict.ok()) last_valid_ = result.verdict.snapshot;
                  Wake();
                });
}

}  // namespace hotconf::guard
