#include "agent/roles/admission/toleration.h"

#include <algorithm>
#include <string_view>

#include "base/core/json_string.h"

namespace hotconf::admission {

const Toleration& MemoryPressure() {
  static const Toleration kToleration{
      .key = "node.kubernetes.io/memory-pressure", .op = "Exists", .effect = "NoSchedule"};
  return kToleration;
}

bool Covers(const Toleration& wide, const Toleration& narrow) {
  const bool exists = wide.op == "Exists";
  if (wide.key != narrow.key && !(wide.key.empty() && exists)) return false;
  if (wide.effect != narrow.effect && !wide.effect.empty()) return false;
  if (wide.seconds && wide.effect == "NoExecute" &&
      (!narrow.seconds || *narrow.seconds > *wide.seconds)) {
    return false;
  }
  if (exists || wide == narrow) return true;
  return (wide.op == "Equal" || wide.op.empty()) && narrow.op == "Equal" &&
         wide.value == narrow.value;
}

bool AnyCovers(std::span<const Toleration> wide, const Toleration& narrow) {
  return std::ranges::any_of(wide, [&](const Toleration& one) { return Covers(one, narrow); });
}

std::vector<bool> KeptByMerge(std::span<const Toleration* const> all) {
  std::vector<bool> kept(all.size(), true);
  for (size_t i = 0; i < all.size(); ++i) {
    for (size_t other = 0; other < all.size() && kept[i]; ++other) {
      const bool counts = other < i ? kept[other] : *all[other] != *all[i];
      kept[i] = !(counts && Covers(*all[other], *all[i]));
    }
  }
  return kept;
}

void AppendJson(std::string& json, const Toleration& toleration) {
  json += '{';
  const auto begin_member = [&json](std::string_view name) -> std::string& {
    return json.append(json.back() == '{' ? "\"" : ",\"").append(name).append("\":");
  };
  if (!toleration.key.empty()) AppendJsonString(begin_member("key"), toleration.key);
  if (!toleration.op.empty()) AppendJsonString(begin_member("operator"), toleration.op);
  if (!toleration.value.empty()) AppendJsonString(begin_member("value"), toleration.value);
  if (!toleration.effect.empty()) AppendJsonString(begin_member("effect"), toleration.effect);
  if (toleration.seconds) begin_member("tolerationSeconds") += std::to_string(*toleration.seconds);
  json += '}';
}

}  // namespace hotconf::admission
