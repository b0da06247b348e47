#include "agent/cli/gather/gather.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "agent/cli/gather/offline_cluster.h"
#include "base/core/host.h"
#include "base/kube/blocking_connection.h"

namespace hotconf {
namespace {

std::string OfflineNamespace(const AgentFile& file) {
  if (file.kubernetes && !file.kubernetes->ns.empty()) return file.kubernetes->ns;
  return EnvironmentVariable("NAMESPACE");
}

// The first look of a source that needs a loop.
SourceState LookOnce(const SourceSpec& spec, const AgentFile& file, Loans& loans) {
  Loan loan{spec.Describe(), std::make_unique<kube::BlockingConnection>()};
  kube::BlockingConnection& connection = *loan.connection;
  if (spec.in_cluster() != nullptr) {
    if (const Result<void> opened = connection.Open(file.kubernetes.value()); !opened.ok()) {
      return {.fault = Error{opened.error().ToString() + "; or, with no cluster, give --objects"}};
    }
  }
  Loop& loop = connection.loop();
  loan.source =
      spec.location->Open({loop, connection.http(), connection.client()}, file.limits, [] {});
  loan.source->Refresh([&loop] { loop.Stop(); });
  loop.Run();
  SourceState state = loan.source->state();
  for (const std::string& note : state.notes) {
    fmt::print(stderr, "warning: {}\n", Error{note}.In(spec.Describe()).ToString());
  }
  if (std::ranges::any_of(state.objects, &SourceObject::issued)) {
    loans.Add(std::move(loan));
  } else {
    loan.GiveBack();
  }
  return state;
}

}  // namespace

std::vector<SourceContent> Gather(const AgentFile& file, const RulesPtr& rules,
                                  const std::vector<std::string>& manifest_paths, Loans& loans,
                                  Errors& errors) {
  const OfflineCluster offline(manifest_paths, OfflineNamespace(file), file.engine.sources,
                               file.limits, errors);
  std::vector<SourceContent> contents;
  for (const SourceSpec& spec : file.engine.sources) {
    SourceState state;
    if (spec.local() != nullptr) {
      state = ReadLocalSource(*spec.local(), file.limits);
    } else if (spec.in_cluster() != nullptr && !manifest_paths.empty()) {
      state = offline.StateOf(spec);
    } else {
      state = LookOnce(spec, file, loans);
    }
    if (const auto problem = ProblemOf(spec, state)) errors.push_back(*problem);
    contents.push_back({std::make_shared<const SourceSpec>(spec), std::move(state.objects)});
    Parse(rules, contents.back());
  }
  return contents;
}

}  // namespace hotconf
