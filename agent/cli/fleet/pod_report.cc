#include "agent/cli/fleet/pod_report.h"

#include <algorithm>
#include <map>
#include <vector>

#include "base/core/text.h"
#include "base/core/time.h"
#include "base/document/scalars.h"

namespace hotconf::fleet {
namespace {

struct Sample {
  std::string_view name;
  std::map<std::string, std::string, std::less<>> labels;
  double value = 0;

  std::string Label(std::string_view key) const {
    const auto found = labels.find(key);
    return found == labels.end() ? "" : found->second;
  }
};

// Consumes a label's value, up to and with its closing quote.
std::string TakeQuoted(std::string_view& rest) {
  std::string text;
  size_t at = 0;
  for (; at < rest.size() && rest[at] != '"'; ++at) {
    const bool escaped = rest[at] == '\\' && at + 1 < rest.size();
    if (escaped) ++at;
    text += escaped && rest[at] == 'n' ? '\n' : rest[at];
  }
  rest.remove_prefix(std::min(at + 1, rest.size()));
  return text;
}

Sample ParseSample(std::string_view line) {
  Sample sample{line.substr(0, line.find_first_of("{ "))};
  line.remove_prefix(sample.name.size());
  while (line.starts_with('{') || line.starts_with(',')) {
    const size_t equals = line.find("=\"");
    if (equals == std::string_view::npos) break;
    const std::string key(line.substr(1, equals - 1));
    line.remove_prefix(equals + 2);
    sample.labels[key] = TakeQuoted(line);
  }
  const Result<double> value = ParseFloat(Split(line, ' ').back());
  sample.value = value.ok() ? *value : 0;
  return sample;
}

class Exposition {
 public:
  Exposition(std::string_view text, std::string_view source) {
    for (const std::string_view line : Split(text, '\n')) {
      if (!line.starts_with("hotconf_") || line.starts_with("hotconf_http_")) continue;
      Sample sample = ParseSample(line);
      if (!sample.labels.contains("source") || sample.Label("source") == source) {
        samples_.push_back(std::move(sample));
      }
    }
  }

  // The first of that name that satisfies `test`, or null.
  template <typename Test>
  const Sample* Find(std::string_view name, Test test) const {
    const auto found = std::ranges::find_if(
        samples_, [&](const Sample& sample) { return sample.name == name && test(sample); });
    return found == samples_.end() ? nullptr : &*found;
  }
  const Sample* Find(std::string_view name) const {
    return Find(name, [](const Sample&) { return true; });
  }
  bool HasObjects(std::string_view state) const {
    return Find("hotconf_source_objects", [state](const Sample& sample) {
             return sample.Label("state") == state && sample.value > 0;
           }) != nullptr;
  }

 private:
  std::vector<Sample> samples_;
};

std::string WhyBehind(const Exposition& metrics, const Sample& source, const Sample* rollout) {
  if (metrics.HasObjects("pinned")) return "is pinned by a rollback";
  if (rollout != nullptr && rollout->Label("state") == "blocked") {
    return "cannot read the Lease or its Node";
  }
  if (const Sample* due = metrics.Find("hotconf_rollout_due_timestamp_seconds");
      rollout != nullptr && due != nullptr && due->value > 0 && due->value < 9e9) {
    const WallTime time(std::chrono::seconds(static_cast<int64_t>(due->value)));
    return "waits for its wave, due at " + FormatTime(time, 0);
  }
  if (metrics.HasObjects("rejected")) return "has rejected the source's content";
  if (source.Label("state") != "current") return "has the source as " + source.Label("state");
  if (source.Label("digest").empty()) return "has no digest for the source, which holds a secret";
  return "has " + source.Label("digest");
}

}  // namespace

PodReport ReadPodReport(std::string_view exposition, const ContentGoal& goal) {
  using enum PodReport::State;
  const Exposition metrics(exposition, goal.source);
  const Sample* source = metrics.Find("hotconf_source_info");
  if (source == nullptr) return {kBehind, "has no source named " + goal.source};
  if (source->Label("state") == "excluded") return {kExcluded, "does not use the source"};
  const Sample* rollout = metrics.Find("hotconf_rollout_info", [&goal](const Sample& sample) {
    return sample.Label("digest") == goal.digest;
  });
  if (rollout != nullptr && !rollout->Label("halted_by").empty()) {
    return {kHalted, "halted by " + rollout->Label("halted_by")};
  }
  if (source->Label("digest") != goal.digest) {
    return {kBehind, WhyBehind(metrics, *source, rollout)};
  }
  const Sample* undelivered = metrics.Find("hotconf_output_delivered",
                                           [](const Sample& sample) { return sample.value == 0; });
  if (goal.delivered && undelivered != nullptr) {
    return {kBehind, "has not delivered the output " + undelivered->Label("output")};
  }
  if (metrics.HasObjects("held")) return {kHeld, "needs a restart"};
  return {kHasIt, "has it"};
}

}  // namespace hotconf::fleet
