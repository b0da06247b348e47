// The two kinds of policy, checked and ready to evaluate. Plain values: any thread.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agent/roles/scheduling/subjects.h"
#include "base/core/time.h"
#include "base/document/quantity.h"
#include "base/document/reader.h"
#include "base/kube/selector.h"

namespace hotconf::scheduling {

// The pod label that picks a TASPolicy of the pod's namespace.
inline constexpr std::string_view kTelemetryPolicyLabel = "telemetry-policy";
// On a TASPolicy: `audit` or `enforce`.
inline constexpr std::string_view kModeAnnotation = "hotconf/mode";
// With the policy's name and a slash, starts the key of each label that `labeling` writes.
inline constexpr std::string_view kLabelingPrefix = "telemetry.aware.scheduling.";

// What both kinds have.
struct Policy {
  std::string_view kind;  // "NodePolicy" or "TASPolicy".
  std::string ns;         // Empty for a NodePolicy.
  std::string name;
  // Says what it would refuse, and has no effect: no refusal, no score and no node label.
  bool audit = false;

  // "batch-on-spot" or "shop/cool".
  std::string Id() const { return ns.empty() ? name : ns + "/" + name; }
  // "NodePolicy batch-on-spot".
  std::string Title() const { return std::string(kind) + " " + Id(); }

  bool operator==(const Policy&) const = default;
};

struct NodePolicy : Policy {
  struct Preference {
    int64_t weight = 1;
    Selector node_selector;
  };

  Selector pod_selector;
  std::vector<std::string> namespaces;  // Empty for all.
  Selector require;
  std::vector<std::string> reasons;  // Why a node is refused, for each requirement of `require`.
  std::vector<Preference> prefer;

  // From a whole document. Mistakes go to the reader's errors.
  static NodePolicy Read(const Reader& document);
  bool Selects(const Pod& pod) const;
};

struct Rule {
  enum class Operator { kLessThan, kGreaterThan, kEquals };

  std::string metric;
  Operator op = Operator::kEquals;
  int64_t target = 0;
  Labels labels;  // For `labeling`, with whole keys.

  bool FiresAt(const Quantity& value) const;
  // "LessThan", "GreaterThan" or "Equals".
  std::string_view OperatorName() const;
  // "cpu_temp GreaterThan 85".
  std::string ToString() const;

  bool operator==(const Rule&) const = default;
};

// One that the policy lacks has no rules.
struct Strategy {
  bool all_of = false;
  std::vector<Rule> rules;

  bool operator==(const Strategy&) const = default;
};

// A TASPolicy.
struct TelemetryPolicy : Policy {
  Strategy dont_schedule;
  Strategy schedule_on_metric;
  Strategy deschedule;
  Strategy labeling;
  // Why a node is refused: one for each rule of `dont_schedule`, or under allOf one for them all.
  std::vector<std::string> reasons;
  WallTime created;  // Of a custom resource.
  // What is wrong with a custom resource. It is then disabled, and has no rules.
  Errors errors;

  // From a whole document. Mistakes go to the reader's errors.
  static TelemetryPolicy Read(const Reader& document);
  // From a custom resource, which need not say its kind. Mistakes disable it.
  static TelemetryPolicy FromResource(const Node& resource);

  bool disabled() const { return !errors.empty(); }
  bool writes_labels() const {
    return !audit && !(deschedule.rules.empty() && labeling.rules.empty());
  }
  bool LabelsAs(const TelemetryPolicy& other) const {
    return deschedule == other.deschedule && labeling == other.labeling;
  }
  // Those that any rule names, in order and each once.
  std::vector<std::string> MetricNames() const;

  bool operator==(const TelemetryPolicy&) const = default;
};

}  // namespace hotconf::scheduling
