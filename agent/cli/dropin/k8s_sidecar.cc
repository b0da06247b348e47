#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>

#include "agent/cli/dropin/sidecar_calls.h"
#include "agent/cli/dropin/tool.h"
#include "base/core/files.h"
#include "base/core/text.h"
#include "base/document/scalars.h"
#include "base/http_server/address.h"
#include "base/kube/syntax.h"

namespace hotconf::dropin {
namespace {

using namespace std::chrono_literals;

constexpr const char* kSidecarDetails = R"(Example:
  LABEL=grafana_dashboard FOLDER=/tmp/dashboards hotconf k8s-sidecar

Its options are k8s-sidecar's variables. LABEL and FOLDER are required; the manual's page on
migration lists the rest.)";

// An annotation can put files anywhere in here, and nowhere else.
std::filesystem::path RootFolder(const Options& options) {
  return options.Resolve(options.Text("HOTCONF_FOLDER_ROOT", options.Text("FOLDER")));
}

std::string FileNameTemplate(const Options& options) {
  const std::string annotation = options.Text("FOLDER_ANNOTATION", "k8s-sidecar-target-directory");
  const std::filesystem::path root = RootFolder(options);
  const std::filesystem::path start =
      options.Resolve(options.Required("FOLDER")).lexically_relative(root);
  if (start.empty() || *start.begin() == "..") {
    options.Fail("HOTCONF_FOLDER_ROOT", "must contain FOLDER");
  }
  for (const char* name : {"FOLDER", "FOLDER_ANNOTATION", "HOTCONF_FOLDER_ROOT"}) {
    if (options.Text(name).find_first_of(":}") == std::string::npos) continue;
    options.Fail(name, "cannot have : or } in it");
  }
  return fmt::format(
      "{{folder:{}:{}:{}}}/{}{{key}}", annotation, root.native(), start.native(),
      options.Switch("UNIQUE_FILENAMES") ? "namespace_{namespace}.{kind}_{name}." : "");
}

// An item of RESOURCE_NAME. An empty member stands for any.
struct NamedObject {
  std::string ns;
  std::string kind;
  std::string name;
  bool used = false;
};

std::vector<NamedObject> NamedObjects(const Options& options) {
  std::vector<NamedObject> objects;
  for (const std::string& item : options.List("RESOURCE_NAME")) {
    std::vector<std::string_view> parts = Split(item, '/');
    if (parts.size() > 3 || !CheckDnsSubdomain(parts.back()).ok()) {
      options.Fail("RESOURCE_NAME", Quote(item) + " is not NAME, KIND/NAME or NAMESPACE/KIND/NAME");
      continue;
    }
    parts.insert(parts.begin(), 3 - parts.size(), "");
    objects.push_back({std::string(parts[0]), std::string(parts[1]), std::string(parts[2])});
  }
  return objects;
}

// "" is the pod's own, and "*" is all.
std::vector<std::string> Namespaces(const Options& options) {
  const std::vector<std::string> names = options.List("NAMESPACE");
  if (std::ranges::count(names, "ALL") > 0) return {"*"};
  for (const std::string& name : names) options.Check("NAMESPACE", CheckDnsLabel(name));
  return names.empty() ? std::vector<std::string>{""} : names;
}

// The objects of one kind in one namespace: those that are named, or if none is, those labelled.
std::vector<Json> Places(const std::string& ns, const std::string& kind,
                         const std::string& selector, std::vector<NamedObject>& named) {
  std::vector<Json> places;
  for (NamedObject& object : named) {
    if (ns == "*" || (!object.kind.empty() && object.kind != kind)) continue;
    if (!object.ns.empty() && !ns.empty() && object.ns != ns) continue;
    object.used = true;
    places.push_back({{"name", object.name}});
    if (!object.ns.empty()) places.back()["namespace"] = object.ns;
  }
  if (places.empty()) places.push_back({{"selector", selector}});
  for (Json& place : places) {
    if (!ns.empty()) place["namespace"] = ns;
  }
  return places;
}

Json ObjectSources(const Options& options) {
  std::string selector = options.Required("LABEL");
  if (options.Has("LABEL_VALUE")) selector += "=" + options.Text("LABEL_VALUE");
  const std::string resource = options.OneOf("RESOURCE", {"configmap", "secret", "both"});
  const Json common = {{"keyTemplate", FileNameTemplate(options)},
                       {"gunzip", false},
                       {"control", false},
                       {"optional", true},
                       {"onInvalid", "isolate"},
                       {"onCollision", "warn"}};
  const std::vector<std::string> namespaces = Namespaces(options);
  std::vector<NamedObject> named = NamedObjects(options);
  Json sources = Json::array();
  for (const char* kind : {"secret", "configMap"}) {
    if (resource != "both" && resource != ToLower(kind)) continue;
    for (const std::string& ns : namespaces) {
      for (const Json& place : Places(ns, ToLower(kind), selector, named)) {
        sources.emplace_back(common)[kind] = place;
      }
    }
  }
  for (const NamedObject& object : named) {
    if (object.used) continue;
    options.Warn("RESOURCE_NAME", Quote(object.name) +
                                      " is ignored: a name must be of a kind in RESOURCE and in a "
                                      "namespace that NAMESPACE lists");
  }
  return sources;
}

mode_t FileMode(const Options& options) {
  const mode_t usual = DEFFILEMODE & ~options.invocation().umask;
  if (!options.Has("DEFAULT_FILE_MODE")) return usual;
  const std::optional<mode_t> mode = ParseMode(options.Text("DEFAULT_FILE_MODE"));
  if (mode && (*mode & S_IRUSR) != 0) return *mode;
  options.Fail("DEFAULT_FILE_MODE", "must be octal permissions that let the owner read, as 440");
  return usual;
}

Json FilesOutput(const Options& options) {
  const mode_t folder_mode = S_IRWXU | (ACCESSPERMS & ~options.invocation().umask);
  Json output = {{"name", "files"},
                 {"directory", RootFolder(options).native()},
                 {"layout", "plain"},
                 {"mode", fmt::format("{:04o}", FileMode(options))},
                 {"directoryMode", fmt::format("{:04o}", folder_mode)}};
  output["refuse"]["**/*.url"] =
      "hotconf downloads nothing that an object names; put the content itself in the object";
  if (const Json calls = SidecarCalls(options); !calls.empty()) {
    output["notify"] = calls;
    output["notifyInOrder"] = true;
  }
  return output;
}

Json ApiSettings(const Options& options, bool polls) {
  Json settings = Json::object();
  if (options.Has("KUBECONFIG")) {
    settings["kubeconfig"] = options.Resolve(options.Text("KUBECONFIG")).native();
  }
  Duration watch = std::max<Duration>(options.Seconds("WATCH_SERVER_TIMEOUT", 60s), 1s);
  const Duration grace = options.Seconds("WATCH_CLIENT_TIMEOUT", watch + 6s) - watch;
  if (grace > 0s) {
    settings["watchGrace"] = FormatDuration(grace);
  } else {
    options.Ignore("WATCH_CLIENT_TIMEOUT", "it is not above WATCH_SERVER_TIMEOUT");
  }
  if (polls) {
    const Duration sleep = std::max<Duration>(options.Seconds("SLEEP_TIME", 60s), 1s);
    settings["relistInterval"] = FormatDuration(sleep);
    watch = std::min(watch, sleep);  // A list waits for the end of a watch.
  } else {
    options.Ignore("SLEEP_TIME", "it goes with METHOD=SLEEP or RESOURCE_NAME");
  }
  settings["watchTimeout"] = FormatDuration(watch);
  settings["maxRetryDelay"] =
      FormatDuration(std::max<Duration>(options.Seconds("ERROR_THROTTLE_SLEEP", 5s), 1s));
  if (options.Switch("SKIP_TLS_VERIFY")) settings["insecureSkipVerify"] = true;
  return settings;
}

void AddHealthListener(const Options& options, Translation& result) {
  const http::Address address{
      .host = options.Text("HEALTH_HOST"),
      .port = static_cast<uint16_t>(options.Int("HEALTH_PORT", 8080, 0, UINT16_MAX))};
  result.agent_file["metrics"]["listen"] = address.ToString();
  // Charts put several of these in one pod, all with the same port.
  result.listener = {.aliases = {{"/healthz", "/readyz"}}, .optional = true};
}

void ReadLogging(const Options& options, Translation& result) {
  result.log_level = LevelNamed(options.OneOf(
      "LOG_LEVEL", {"info", "debug", "warn", "warning", "error", "critical", "fatal"}));
  if (options.OneOf("LOG_FORMAT", {"JSON", "LOGFMT"}) == "JSON") {
    result.log_format = LogFormat::kJson;
  }
  if (options.OneOf("LOG_TZ", {"UTC", "LOCAL"}) != "UTC") options.Ignore("LOG_TZ", "times are UTC");
  options.Ignore("LOG_CONFIG", "it configures Python's logging; use LOG_LEVEL and LOG_FORMAT");
}

Translation TranslateSidecar(const Options& options) {
  Translation result;
  const std::string method(Trim(options.Text("METHOD", "WATCH")));
  // Letter case counts here: in the original `list` watches, and exiting would break that pod.
  if (method != "LIST" && method != "SLEEP" && !EqualsIgnoringCase(method, "WATCH")) {
    options.Warn("METHOD", "is not LIST, SLEEP or WATCH, so it means WATCH");
  }
  const Json output = FilesOutput(options);
  result.agent_file["sources"] = ObjectSources(options);
  result.agent_file["outputs"].push_back(output);
  result.agent_file["kubernetes"] =
      ApiSettings(options, method == "SLEEP" || options.Has("RESOURCE_NAME"));
  if (method == "LIST") {
    result.ending =
        output.contains("notify") ? Translation::Ending::kCalled : Translation::Ending::kWritten;
  } else {
    AddHealthListener(options, result);
  }
  ReadLogging(options, result);
  options.Ignore("ENABLE_5XX", "nothing is downloaded");
  options.Ignore("DISABLE_X509_STRICT_VERIFICATION",
                 "hotconf does not make Python's strict checks");
  return result;
}

}  // namespace

Tool K8sSidecar() {
  return {{"k8s-sidecar",
           "Stand in for k8s-sidecar: keep a folder filled from labelled objects",
           kSidecarDetails,
           {{"--req-username-file", "FILE", "As REQ_USERNAME_FILE"},
            {"--req-password-file", "FILE", "As REQ_PASSWORD_FILE"}}},
          TranslateSidecar};
}

}  // namespace hotconf::dropin
