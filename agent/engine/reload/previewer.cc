#include "agent/engine/reload/previewer.h"

#include <algorithm>
#include <utility>

namespace hotconf {

void Previewer::Submit(const RulesPtr& rules, const SourceSet& sources, const SnapshotPtr& running,
                       const kube::Client* client, const Proposal& proposal, Done done) {
  const std::string ns = client != nullptr ? client->default_namespace() : "";
  std::vector<SourceContent> contents;
  for (const auto& source : sources) contents.push_back(source->Latest());
  const auto watches = [&](const SourceContent& content) {
    return IsWatched(content, proposal, ns);
  };
  if (std::ranges::none_of(contents, watches)) {
    return loop_.Post(lifetime_.Guard([answer = std::move(done)] { answer({}); }));
  }
  worker_.Submit([rules, latest = std::move(contents), running, proposal,
                  ns] { return PreviewProposal(rules, latest, running.get(), proposal, ns); },
                 std::move(done));
}

}  // namespace hotconf
