#include "agent/engine/settings/engine_settings.h"

#include <algorithm>
#include <cstdlib>

#include "agent/engine/reload/rollout.h"
#include "base/kube/syntax.h"

namespace hotconf {
namespace {

void ReadLimits(const Reader& section, EngineSettings& settings) {
  // Trees are walked by recursion, which a thread's stack must have room for.
  constexpr int64_t kMaxDepth = 400;
  section.Only({"entryBytes", "unpackedBytes", "objectBytes", "entries", "depth", "nodes",
                "aliasNodes", "documents", "history", "historyBytes", "sourceTimeout"});
  const auto read = [&section](std::string_view key, size_t& limit) {
    limit = section[key].Size(limit);
  };
  read("entryBytes", settings.limits.entry_bytes);
  read("unpackedBytes", settings.limits.unpacked_bytes);
  read("objectBytes", settings.limits.object_bytes);
  read("entries", settings.limits.entries);
  read("nodes", settings.limits.nodes);
  read("aliasNodes", settings.limits.alias_nodes);
  read("documents", settings.limits.documents);
  read("history", settings.engine.history.attempts);
  read("historyBytes", settings.engine.history.bytes);
  settings.limits.depth =
      section["depth"].Int(static_cast<int64_t>(settings.limits.depth), 1, kMaxDepth);
  settings.engine.source_timeout = section["sourceTimeout"].Time(settings.engine.source_timeout);
}

void ReadState(const Reader& root, const std::filesystem::path& base, EngineSettings& settings) {
  settings.state_dir = root["stateDir"].Path(base);
  settings.engine.persist_secrets = root["persistSecrets"].Bool();
  const bool manual = root["release"].OneOf({"onRestart", "manual"}) == "manual";
  if (root["release"].present())
    settings.engine.release = manual ? ReleasePolicy::kManual : ReleasePolicy::kOnRestart;
  if (manual && settings.state_dir.empty()) {
    root["release"].Fail("manual needs a stateDir, where holds outlive a restart");
  }
  for (const SourceSpec& source : settings.engine.sources) {
    const FileOptions* local = source.local();
    if (local == nullptr || !local->directory || settings.state_dir.empty()) continue;
    const std::string within = settings.state_dir.lexically_relative(local->path);
    if (within == "." || (local->recursive && !within.empty() && !within.starts_with('.'))) {
      root["stateDir"].Fail("is inside the source " + source.name() + "; choose another folder");
    }
  }
}

void ReadRollouts(const Reader& section, rollout::FleetOptions& fleet) {
  section.Only({"lease", "haltsKept", "grace", "revisions"});
  fleet.lease = section["lease"].Text(fleet.lease);
  fleet.halts_kept = section["haltsKept"].Size(fleet.halts_kept);
  constexpr int64_t kMostRevisions = 100;  // They are all listed in the Lease.
  fleet.revisions =
      section["revisions"].Int(static_cast<int64_t>(fleet.revisions), 0, kMostRevisions);
  fleet.grace = section["grace"].Time(fleet.grace);
  if (Result<void> valid = CheckDnsSubdomain(fleet.lease); !valid.ok()) {
    section["lease"].Fail(valid.error().message);
  }
}

}  // namespace

EngineSettings ReadEngineSettings(const Reader& root, std::vector<SourceSpec> sources,
                                  const std::filesystem::path& base, Errors& errors) {
  EngineSettings settings{.engine = {.sources = std::move(sources)}};
  root["version"].OneOf({"1"});
  // Path() reports what cannot be a file's name.
  if (const Reader schema = root["schema"]; !schema.Path(base).empty() && !schema.Text().empty()) {
    settings.schema = LoadSchema(schema.Text(), base, errors);
  }
  ReadLimits(root["limits"], settings);
  ReadState(root, base, settings);
  ReadRollouts(root["rollouts"], settings.engine.fleet);
  if (root.node().Find("kubernetes") != nullptr ||
      std::ranges::any_of(settings.engine.sources, &SourceSpec::per_node) ||
      std::ranges::any_of(settings.engine.sources, &SourceSpec::in_cluster)) {
    settings.kubernetes = kube::ReadClientOptions(root["kubernetes"], base);
  }
  return settings;
}

void AddEngineRights(const EngineSettings& settings, kube::Rights& rights) {
  rollout::FleetOptions fleet = settings.engine.fleet;
  fleet.node = settings.kubernetes.value().node_name;  // $NODE_NAME is another one in each pod.
  for (const SourceSpec& source : settings.engine.sources) {
    source.location->AddRights(rights);
    if (const kube::ObjectSourceOptions* objects = source.in_cluster()) {
      kube::EventRecorder::AddRights(objects->ns.empty() ? rights.default_namespace() : objects->ns,
                                     rights);
    }
    if (source.when) rollout::FleetView::AddNodeRights(fleet, rights);
    if (source.rollout) Rollout::AddRights(source, fleet, rights);
  }
}

std::string NodeName(const EngineSettings& settings) {
  if (settings.kubernetes && !settings.kubernetes->node_name.empty()) {
    return settings.kubernetes->node_name;
  }
  const char* name = std::getenv("NODE_NAME");
  return name != nullptr ? name : "";
}

Result<void> CheckNodeName(const EngineSettings& settings) {
  const bool needed = std::ranges::any_of(settings.engine.sources, &SourceSpec::per_node);
  if (!needed || !NodeName(settings).empty()) return {};
  return Error{"`when` and `rollout` need this node's name; set kubernetes.nodeName or $NODE_NAME"};
}

}  // namespace hotconf
