#include "agent/cli/dropin/tool.h"

#include <fmt/core.h>

#include "base/http_client/message.h"
#include "config/snapshot.h"

namespace hotconf::dropin {
namespace {

void RedactTarget(Json& target) {
  if (!target.contains("url")) return;
  const std::string url = target["url"];
  if (url.find_first_of("@?#") != std::string::npos) {
    target["url"] = fmt::format("{} {}", net::DisplayUrl(url), kRedacted);
  }
  if (target.contains("body")) target["body"] = kRedacted;
  if (!JsonText(target, {"basicAuth", "password"}).empty()) {
    target["basicAuth"]["password"] = kRedacted;
  }
}

}  // namespace

Json VolumeSource(const std::filesystem::path& folder, const std::string& name) {
  return {{"name", name},
          {"directory", folder.native()},
          {"recursive", true},  // A volume's `items` may put a key in a folder.
          {"keyTemplate", name + "/{key}"},
          {"gunzip", false},
          {"allowEmpty", true},  // The originals pass on whatever they find.
          {"control", false},
          {"sensitive", true}};  // Nothing tells a mounted Secret from a ConfigMap.
}

LogLevel LevelNamed(std::string_view name) {
  if (name == "all" || name == "debug") return LogLevel::kDebug;
  if (name == "info") return LogLevel::kInfo;
  if (name == "warn" || name == "warning") return LogLevel::kWarn;
  return name == "error" ? LogLevel::kError : LogLevel::kFatal;
}

Json WithoutSecrets(Json agent_file) {
  if (!agent_file.contains("outputs")) return agent_file;
  for (Json& output : agent_file["outputs"]) {
    if (!output.contains("notify")) continue;
    for (Json& target : output["notify"]) RedactTarget(target);
  }
  return agent_file;
}

}  // namespace hotconf::dropin
