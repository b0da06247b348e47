#include "agent/host/admin/agent_metrics.h"

#include <algorithm>

#include "agent/host/admin/version_metrics.h"
#include "agent/host/version/build_info.h"

namespace hotconf::admin {
namespace {

double Timestamp(WallTime time) { return Seconds(time.time_since_epoch()); }

void MeasureReloads(const EngineStatus& engine, Metrics& metrics) {
  const ReloadCounts& counts = engine.counts;
  for (const auto& [result, count] :
       {std::pair("applied", counts.applied), std::pair("held", counts.held),
        std::pair("unchanged", counts.unchanged), std::pair("rejected", counts.rejected)}) {
    metrics.Counter("hotconf_reloads_total", "Attempts to change the configuration, by result.",
                    static_cast<double>(count), {{"result", result}});
  }
  metrics.Gauge("hotconf_last_reload_successful", "Whether the last attempt passed the verdict.",
                engine.last_rejection ? 0 : 1, {});
  metrics.Gauge("hotconf_last_reload_success_timestamp_seconds",
                "When an attempt last passed the verdict.", Timestamp(counts.last_success), {});
}

void MeasureRollout(const std::string& source, const rollout::RolloutStatus& rollout,
                    Metrics& metrics) {
  metrics.Gauge(
      "hotconf_rollout_info",
      "The newest content of a source with a rollout, and where this node stands with it.", 1,
      {{"source", source},
       {"digest", rollout.digest},
       {"state", std::string(NameOf(rollout.state))},
       {"halted_by", rollout.halt ? rollout.halt->node : ""}});
  metrics.Gauge("hotconf_rollout_halted", "Whether the source's newest content is halted.",
                rollout.halt ? 1 : 0, {{"source", source}});
  metrics.Gauge("hotconf_rollout_overdue", "Whether this node's wave is overdue.",
                rollout.overdue ? 1 : 0, {{"source", source}});
  if (rollout.due) {
    metrics.Gauge("hotconf_rollout_due_timestamp_seconds",
                  "When this node will take the content that is waiting.", Timestamp(*rollout.due),
                  {{"source", source}});
  }
}

void MeasureSource(const SourceStatus& source, Metrics& metrics) {
  metrics.Gauge("hotconf_source_info", "A source's state, and the digest of what it has in force.",
                1,
                {{"source", source.name},
                 {"kind", std::string(source.kind.name)},
                 {"state", std::string(NameOf(source.state))},
                 {"digest", source.digest}});
  metrics.Gauge("hotconf_source_age_seconds",
                "How long ago a source was last known to be current; 0 while it is.",
                Seconds(source.age), {{"source", source.name}});
  for (const std::string_view state : kObjectStateNames) {
    const auto count = std::ranges::count(
        source.objects, state, [](const ObjectStatus& object) { return NameOf(object.state); });
    metrics.Gauge(
        "hotconf_source_objects", "A source's objects, by the state of their newest version.",
        static_cast<double>(count), {{"source", source.name}, {"state", std::string(state)}});
  }
  if (source.rollout) MeasureRollout(source.name, *source.rollout, metrics);
}

}  // namespace

void MeasureAgent(const Agent& agent, Metrics& metrics) {
  const EngineStatus engine = agent.engine().Status(StatusDetail::kFull);
  const SnapshotPtr snapshot = agent.engine().store().Current();
  const AgentHealth health = agent.health();
  metrics.Gauge("hotconf_build_info", "How this program was built.", 1, BuildInfo());
  metrics.Gauge("hotconf_ready", "Whether /readyz passes.", health.ready() ? 1 : 0, {});
  metrics.Gauge("hotconf_degraded", "Whether `hotconf status` has an error or a problem to show.",
                health.degraded() ? 1 : 0, {});
  metrics.Gauge("hotconf_generation", "The generation in force.",
                static_cast<double>(snapshot->generation), {});
  if (snapshot->generation > 0) {
    metrics.Gauge("hotconf_config_info", "The digest of the configuration in force.", 1,
                  {{"digest", snapshot->digest}});
  }
  metrics.Gauge("hotconf_pending_restart_keys", "Keys and settings that are held for a restart.",
                static_cast<double>(agent.PendingRestart(*snapshot).size()), {});
  metrics.Gauge("hotconf_pinned", "Whether a rollback is in force.", engine.pin ? 1 : 0, {});
  MeasureReloads(engine, metrics);
  for (const SourceStatus& source : engine.sources) MeasureSource(source, metrics);
  MeasureVersions(engine, *snapshot, metrics);
  agent.roles().ForEach([&metrics](const Role& role) { role.Measure(metrics); });
}

}  // namespace hotconf::admin
