#include "agent/cli/fleet/rollout_commands.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/cli/gather/gather.h"
#include "agent/engine/rollout/promotion.h"
#include "agent/role/lease_flags.h"
#include "base/core/json.h"
#include "base/kube/blocking_connection.h"

namespace hotconf::fleet {
namespace {

constexpr const char* kContentNote =
    "\n\nWithout --digest, the content is what the source in the agent file (-c) has now.";

// The digest of what `name` has now, as its agents would work it out.
Result<std::string> CurrentRolloutDigest(AgentFile file, const std::string& name) {
  std::erase_if(file.engine.sources,
                [&name](const SourceSpec& spec) { return spec.name() != name; });
  if (file.engine.sources.empty() || !file.engine.sources.front().rollout) {
    return Error{"the agent file has no source with a rollout that is named " + name};
  }
  Errors errors;
  const std::vector<SourceContent> contents = Gather(file, file.RulesFor({}), {}, errors);
  if (!errors.empty()) return errors.front();
  return contents.front().rollout_digest;
}

struct RolloutTarget {
  std::string source;
  std::string digest;
  size_t halts_kept;
};

// Returns whether it changed the Lease.
using LeaseEdit = std::function<bool(kube::Lease&, const RolloutTarget&)>;

ExitCode EditRollout(const Arguments& arguments, const std::vector<Feature>& features,
                     std::string_view outcome, const LeaseEdit& edit) {
  const std::string source = arguments.Text("--source");
  Result<std::string> digest = arguments.Text("--digest");
  if (arguments.Has("--digest") ? !digest->starts_with("sha256:") : !arguments.Has("--config")) {
    return Fail(Error{"give the content's --digest, sha256:..., or the agent file with -c"},
                ExitCode::kUsage);
  }
  AgentFile file;
  if (arguments.Has("--config")) {
    Errors errors;
    file = LoadAgentFile(arguments.Text("--config"), features, errors);
    if (!errors.empty()) return Fail(errors);
  }
  file.kubernetes = ClusterOptions(arguments, file.kubernetes.value_or(kube::ClientOptions()));
  if (digest->empty()) digest = CurrentRolloutDigest(file, source);
  if (!digest.ok()) return Fail(digest.error());

  kube::BlockingConnection cluster;
  if (const auto opened = cluster.Open(*file.kubernetes); !opened.ok()) return Fail(opened.error());
  const std::string name = arguments.Text("--lease", file.engine.fleet.lease);
  bool existed = false;
  const Result<kube::Lease> stored = cluster.UpdateLease(name, [&](kube::Lease& lease) {
    existed = lease.exists();
    return edit(lease, {source, *digest, file.engine.fleet.halts_kept});
  });
  // Nothing can be added to a damaged record.
  const Result<halt::Halts> halts = stored.ok() ? halt::ReadHalts(*stored) : stored.error();
  if (!halts.ok()) return Fail(halts.error());
  const std::string lease = cluster.client()->default_namespace() + "/" + name;
  if (!existed) {
    PrintWarnings({{"the Lease " + lease +
                    " is new; unless this is the fleet's first halt or "
                    "promotion, check --namespace and --lease"}});
  }
  if (arguments.json()) {
    PrintJson({{"source", source}, {"digest", *digest}, {"state", outcome}, {"lease", lease}});
  } else {
    fmt::print("{} {} is {} in the Lease {}\n", source, *digest, outcome, lease);
  }
  return ExitCode::kOk;
}

ExitCode HaltRollout(const Arguments& arguments, const std::vector<Feature>& features) {
  const std::string reason = arguments.Text("--reason", "no reason given");
  const auto add = [&reason](kube::Lease& lease, const RolloutTarget& target) {
    // Without their agent file, a longer record is the only sign that the agents keep more.
    const Result<halt::Halts> halts = halt::ReadHalts(lease);
    const size_t kept = std::max(target.halts_kept, halts.ok() ? halts->size() : 0);
    return halt::AddHalt(lease, {target.source, target.digest, "an operator", reason, WallNow()},
                         kept);
  };
  return EditRollout(arguments, features, "halted", add);
}

ExitCode PromoteRollout(const Arguments& arguments, const std::vector<Feature>& features) {
  const auto promote = [](kube::Lease& lease, const RolloutTarget& target) {
    return rollout::Promote(lease, target.source, target.digest);
  };
  return EditRollout(arguments, features, "promoted", promote);
}

ExitCode ShowRollouts(const Arguments& arguments) {
  kube::BlockingConnection cluster;
  if (const auto opened = cluster.Open(ClusterOptions(arguments)); !opened.ok())
    return Fail(opened.error());
  const std::string name = arguments.Text("--lease", rollout::kDefaultLease);
  const Result<kube::Lease> lease = cluster.UpdateLease(name, [](kube::Lease&) { return false; });
  const Result<halt::Halts> halts = lease.ok() ? halt::ReadHalts(*lease) : lease.error();
  if (!halts.ok()) return Fail(halts.error());

  const rollout::Promotions promotions = rollout::ReadPromotions(*lease);
  Json report = {{"halts", Json::array()}, {"promotions", promotions}};
  std::vector<std::vector<std::string>> rows = {{"SOURCE", "DIGEST", "SINCE", "STATE"}};
  for (const halt::Halt& halted : *halts) {
    report["halts"].push_back(halt::ToJson(halted));
    rows.push_back({halted.subject, halted.digest, FormatTime(halted.time, 0), halted.ToString()});
  }
  for (const auto& [source, digest] : promotions) {
    if (halt::FindHalt(*halts, source, digest) == nullptr) {
      rows.push_back({source, digest, "", "promoted"});
    }
  }
  if (arguments.json()) {
    PrintJson(report);
  } else if (rows.size() > 1) {
    PrintTable(rows);
  } else {
    fmt::print("nothing is halted or promoted in the Lease {}/{}\n",
               cluster.client()->default_namespace(), name);
  }
  return ExitCode::kOk;
}

std::vector<Flag> RolloutFlags(std::vector<Flag> flags) {
  flags = WithLeaseFlags(std::move(flags), rollout::kDefaultLease);
  flags.push_back(OutputFlag());
  return flags;
}

}  // namespace

std::vector<Command> RolloutCommands(const std::vector<Feature>& features) {
  const Flag source = {"--source", "NAME", "The source, by its name in the agent file", true};
  const Flag digest = {"--digest", "DIGEST",
                       "The content, as `check -o json` or `status` gives it"};
  const Flag config = {"-c,--config", "FILE", "The fleet's agent file"};
  return {
      {"rollout status", "Show what is halted or promoted, and why",
       "For how far each pod has come, see `hotconf wait --pods`.", RolloutFlags({}), ShowRollouts},
      {"rollout halt", "Keep some content from every node that has not taken it",
       std::string(
           "Example:\n  hotconf rollout halt -c agent.yaml --source app --reason 'errors are up'") +
           kContentNote,
       RolloutFlags({source, digest, config, {"--reason", "TEXT", "Shown with the halt"}}),
       [&features](const Arguments& given) { return HaltRollout(given, features); }},
      {"rollout promote", "Lift a source's halts, and have every node take some content now",
       std::string("Example:\n  hotconf rollout promote -c agent.yaml --source app") + kContentNote,
       RolloutFlags({source, digest, config}),
       [&features](const Arguments& given) { return PromoteRollout(given, features); }},
  };
}

}  // namespace hotconf::fleet
