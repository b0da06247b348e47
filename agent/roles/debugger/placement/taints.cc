#include <fmt/core.h>

#include <chrono>

#include "agent/roles/debugger/placement/stages.h"
#include "base/core/text.h"

namespace hotconf::placement {
namespace {

Result<void> CheckTolerations(const std::vector<Toleration>& tolerations) {
  for (size_t i = 0; i < tolerations.size(); ++i) {
    const Toleration& toleration = tolerations[i];
    const auto fault = [i](const char* message) {
      return Error{.message = message, .key = fmt::format("spec.tolerations[{}]", i)};
    };
    if (toleration.op != "Exists" && toleration.key.empty()) {
      return fault("If the key is empty, operator must be Exists.");
    }
    if (toleration.op == "Exists" && !toleration.value.empty()) {
      return fault("If the operator is Exists, the value should be empty.");
    }
  }
  return {};
}

// Whatever the time.
bool Fits(const Toleration& toleration, const Taint& taint) {
  if (!toleration.effect.empty() && toleration.effect != taint.effect) return false;
  if (!toleration.key.empty() && toleration.key != taint.key) return false;
  if (toleration.op == "Exists") return true;
  return (toleration.op.empty() || toleration.op == "Equal") && toleration.value == taint.value;
}

bool HasRunOut(const Toleration& toleration, const Taint& taint, WallTime now) {
  if (!toleration.seconds) return false;
  if (!taint.added) return true;
  // In nanoseconds, neither the age of a very old taint nor every toleration would fit.
  using std::chrono::floor;
  const auto age = floor<std::chrono::microseconds>(now) -  //
                   floor<std::chrono::microseconds>(*taint.added);
  return floor<std::chrono::seconds>(age).count() >= *toleration.seconds;
}

// Nothing if the taint is dealt with.
std::optional<std::string> WhyRepelled(const Question& question, const Cluster& cluster,
                                       const Taint& taint) {
  if (taint.effect == "PreferNoSelect") return std::nullopt;
  const bool only_if_new = taint.effect == "NoSelectIfNew";
  if (only_if_new && question.decided.contains(cluster.name)) return std::nullopt;
  bool ran_out = false;
  for (const Toleration& toleration : question.placement.tolerations) {
    if (!Fits(toleration, taint)) continue;
    if (!HasRunOut(toleration, taint, question.now)) return std::nullopt;
    ran_out = true;
  }
  return fmt::format("taint {}{}{}:{} {}{}", taint.key, taint.value.empty() ? "" : "=", taint.value,
                     taint.effect, ran_out ? "has outlasted tolerationSeconds" : "is not tolerated",
                     only_if_new ? ", and the cluster is not selected now" : "");
}

}  // namespace

Result<Clusters> FilterByTaints(const Question& question, const Clusters& clusters,
                                Explanation& explanation) {
  if (clusters.empty()) return clusters;
  const Result<void> valid = CheckTolerations(question.placement.tolerations);
  if (!valid.ok()) return valid.error();

  Clusters passed;
  for (const Cluster* cluster : clusters) {
    std::vector<std::string> reasons;
    for (const Taint& taint : cluster->taints) {
      if (auto reason = WhyRepelled(question, *cluster, taint)) reasons.push_back(*reason);
    }
    if (reasons.empty()) {
      passed.push_back(cluster);
    } else {
      explanation.rejections.push_back({cluster->name, "TaintToleration", Join(reasons, "; ")});
    }
  }
  return passed;
}

}  // namespace hotconf::placement
