#include "agent/cli/dropin/tool.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "agent/cli/dropin/dropin.h"
#include "base/core/text.h"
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

Translation Translate(const Tool& tool, const Options& options) {
  // The word is not repeated: it may be a URL with a password.
  for (const std::string& position : options.invocation().flags.All(kStrayWords)) {
    options.Warn("argument " + position, "is ignored: it is not a flag");
  }
  Translation result = tool.translate(options);
  // An agent needs a source, even one that is to idle.
  if (Json& sources = result.agent_file["sources"]; sources.empty()) {
    sources.push_back(
        {{"name", "nothing"}, {"env", {{"prefix", "HOTCONF_NOTHING_"}}}, {"optional", true}});
  }
  return result;
}

Json WatchedSource(const Options& options, const std::filesystem::path& path,
                   const std::string& name) {
  Json source = {{"name", name},       {"watchOnly", true}, {"keyTemplate", name + "/{key}"},
                 {"allowEmpty", true},  // The originals pass on whatever they find.
                 {"control", false},   {"sensitive", true}};  // Nothing tells a mounted Secret from
                                                              // a ConfigMap.
  const bool file = S_ISREG(options.invocation().mode_of(path));
  source[file ? "file" : "directory"] = path.native();
  if (!file) source["recursive"] = true;  // A volume's `items` may put a key in a folder.
  return source;
}

Json UrlTarget(const Options& options, const std::string& url) {
  Json target = {{"url", url}, {"followRedirects", true}};
  Json& authorities = target["tls"]["caFiles"];
  if (options.Has("SSL_CERT_FILE")) {
    authorities.push_back(options.Resolve(options.Text("SSL_CERT_FILE")).native());
  }
  const std::string folders = options.Text("SSL_CERT_DIR", "/etc/ssl/certs");
  for (const std::string_view folder : Split(folders, ':')) {
    if (!folder.empty()) authorities.push_back(options.Resolve(folder).native());
  }
  return target;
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
    for (Json& target : output["notify"]) {
      RedactTarget(target.contains("runtimeInfo") ? target["runtimeInfo"] : target);
    }
  }
  return agent_file;
}

}  // namespace hotconf::dropin
