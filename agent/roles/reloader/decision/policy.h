// What a workload's annotations ask for. Pure.
#pragma once

#include <array>
#include <compare>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/roles/reloader/decision/settings.h"
#include "agent/roles/reloader/decision/source.h"
#include "agent/roles/reloader/decision/window.h"
#include "base/kube/json_view.h"

namespace re2 {
class RE2;
}

namespace hotconf::reloader {

inline constexpr std::string_view kSchemaAnnotation = "hotconf/schema";
inline constexpr std::string_view kWindowAnnotation = "hotconf/restart-window";

using Annotations = std::map<std::string, std::string>;

// Which sources of one kind the workload follows.
struct Rule {
  // From the `reload` list: its plain names, and the rest.
  std::set<std::string> names;
  std::vector<std::shared_ptr<const re2::RE2>> patterns;
  std::set<std::string> excluded;
  bool search = false;
  bool automatic = false;

  bool Names(const std::string& source) const;
  bool empty() const { return names.empty() && patterns.empty() && !search && !automatic; }
};

struct SchemaPlace {
  std::string config_map;
  std::string key;

  auto operator<=>(const SchemaPlace&) const = default;
};

struct Policy {
  std::array<Rule, kSourceKinds.size()> rules;
  std::optional<SchemaPlace> schema;
  std::optional<Window> window;
  Duration pause{};
  bool restarts_in_place = false;  // Of a Rollout.
  bool runs_suspended = false;     // Of a CronJob.
  // Each has the annotation as its key. A mistake only loses its own effect. An obstacle is one
  // that was meant to guard or to time a restart, so none is made.
  Errors mistakes;
  Errors obstacles;

  const Rule& rule(SourceKind kind) const { return rules.at(static_cast<size_t>(kind)); }
  bool follows_any() const { return !rules[0].empty() || !rules[1].empty(); }
};

// Only those that ReadPolicy() could read: others may be as large as the object.
Annotations RelevantAnnotations(kube::JsonView annotations, const AnnotationNames& names);

struct PolicyTraits {
  bool can_pause = false;
  bool needs_annotation = false;  // --auto-reload-all leaves it out.
};
Policy ReadPolicy(const Annotations& own, const Annotations& of_template, PolicyTraits traits,
                  const Settings& settings);

}  // namespace hotconf::reloader
