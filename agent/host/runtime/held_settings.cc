#include "agent/host/runtime/held_settings.h"

#include "base/core/hash.h"
#include "base/document/scalars.h"
#include "config/restart_gate.h"

namespace hotconf {
namespace {

std::vector<ValuePtr> AsValues(const FixedSettings& settings) {
  std::vector<ValuePtr> values;
  for (const auto& [key, text] : settings) {
    values.push_back(std::make_shared<const Value>(Value{
        .key = key, .type = ValueType::kString, .bytes = MakeBytes(text), .hash = Hash::Of(text)}));
  }
  return values;
}

}  // namespace

void SetFleetSettings(const rollout::FleetOptions& fleet, FixedSettings& settings) {
  settings["rollouts.lease"] = fleet.lease;
  settings["rollouts.haltsKept"] = std::to_string(fleet.halts_kept);
  settings["rollouts.revisions"] = std::to_string(fleet.revisions);
  settings["rollouts.grace"] = FormatDuration(fleet.grace);
}

FixedSettings FixedSettingsOf(const AgentFile& file) {
  FixedSettings settings;
  const auto add = [&settings](const std::string& section, const FixedSettings& within) {
    for (const auto& [key, text] : within) settings[std::string(section).append(".") + key] = text;
  };
  if (!file.state_dir.empty()) settings["stateDir"] = file.state_dir;
  if (file.kubernetes) settings["kubernetes"] = file.kubernetes_text;
  SetFleetSettings(file.engine.fleet, settings);
  if (file.admin_named) add("admin", file.admin.fixed());
  if (file.metrics) add("metrics", file.metrics->fixed());
  for (const auto& [section, plan] : file.roles) add(section, plan->fixed());
  return settings;
}

std::vector<Hold> HoldSettings(const FixedSettings& running, const FixedSettings& wanted,
                               const std::vector<Hold>& earlier) {
  std::vector<Hold> holds;
  for (const Change& change : Changes(AsValues(running), AsValues(wanted))) {
    holds.push_back(HoldOf(change, HoldsByKey(earlier), WallNow()));
  }
  return holds;
}

RolePlans PlansInForce(const RolePlans& running, const RolePlans& wanted) {
  RolePlans plans;
  for (const auto& [section, plan] : running) {
    if (!plan->fixed().empty()) plans[section] = plan;
  }
  for (const auto& [section, plan] : wanted) {
    if (running.contains(section) || plan->fixed().empty()) plans[section] = plan;
  }
  return plans;
}

}  // namespace hotconf
