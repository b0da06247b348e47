#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>

#include "agent/cli/dropin/sidecar_calls.h"
#include "agent/cli/dropin/tool.h"
#include "agent/host/runtime/agent.h"
#include "base/core/files.h"
#include "base/core/text.h"
#include "base/document/scalars.h"
#include "base/http_client/url.h"
#include "base/http_server/address.h"
#include "base/kube/access.h"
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
  const auto fits = [](const std::string& text) { return text.find_first_of(":}") == text.npos; };
  if (!fits(start)) options.Fail("FOLDER", "cannot have : or } below HOTCONF_FOLDER_ROOT");
  // No annotation has such a name. Under such a root, only a relative one can name a folder.
  return fmt::format(
      "{{folder:{}:{}:{}}}/{}{{key}}", fits(annotation) ? annotation : "(none)",
      fits(root) ? root.native() : "/(FOLDER)", start.native(),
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
      options.Tolerant().Fail("RESOURCE_NAME",
                              Quote(item) + " is not NAME, KIND/NAME or NAMESPACE/KIND/NAME");
      continue;
    }
    parts.insert(parts.begin(), 3 - parts.size(), "");
    objects.push_back({std::string(parts[0]), std::string(parts[1]), std::string(parts[2])});
  }
  return objects;
}

// "" is the pod's own, and "*" is all.
std::vector<std::string> Namespaces(const Options& options) {
  std::vector<std::string> names = options.List("NAMESPACE");
  if (names.empty()) return {""};
  if (std::ranges::count(names, "ALL") > 0) return {"*"};
  std::erase_if(names, [&options](const std::string& name) {
    if (CheckDnsLabel(name).ok()) return false;
    options.Tolerant().Fail("NAMESPACE", Quote(name) + " is neither ALL nor a namespace");
    return true;
  });
  return names;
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

// Nothing if it is not given. hotconf must be able to read what it looks after.
std::optional<mode_t> StatedMode(const Options& options) {
  const std::string text(Trim(options.Text("DEFAULT_FILE_MODE")));
  if (text.empty()) return std::nullopt;
  const bool special_bits = text.size() == 4 && text.find_first_not_of("01234567") == text.npos;
  const std::optional<mode_t> mode = ParseMode(special_bits ? text.substr(1) : text);
  if (mode) return *mode | S_IRUSR;
  options.Tolerant().Fail("DEFAULT_FILE_MODE", "must be octal permissions, such as 440");
  return std::nullopt;
}

// Whether new files there get the folder's group, as under a pod's fsGroup.
bool HandsOnItsGroup(const Options& options, const std::filesystem::path& folder) {
  const mode_t mode = options.invocation().mode_of(folder);
  if (mode == 0 && folder.has_relative_path())
    return HandsOnItsGroup(options, folder.parent_path());
  return (mode & S_ISGID) != 0;
}

Json FilesOutput(const Options& options, bool once) {
  const mode_t folder_mode = S_IRWXU | (ACCESSPERMS & ~options.invocation().umask);
  const std::optional<mode_t> stated = StatedMode(options);
  const mode_t mode = stated.value_or(DEFFILEMODE & ~options.invocation().umask);
  Json output = {{"name", "files"},
                 {"directory", RootFolder(options).native()},
                 {"layout", "plain"},
                 {"mode", fmt::format("{:04o}", mode)},
                 {"directoryMode", fmt::format("{:04o}", folder_mode)}};
  if (!stated && HandsOnItsGroup(options, RootFolder(options))) {
    output["secretMode"] = fmt::format("{:04o}", mode & ~S_IRWXO);
  }
  output["refuse"]["**/*.url"] =
      "hotconf downloads nothing that an object names; put the content itself in the object";
  if (const Json calls = SidecarCalls(options, once); !calls.empty()) {
    output["notify"] = calls;
    output["notifyInOrder"] = true;
  }
  return output;
}

Json ApiSettings(const Options& options, bool polls) {
  Json settings = Json::object();
  // As in the original, one that is not there leaves the pod's own account in use.
  const std::filesystem::path kubeconfig = options.Resolve(options.Text("KUBECONFIG"));
  if (S_ISREG(options.invocation().mode_of(kubeconfig)))
    settings["kubeconfig"] = kubeconfig.native();
  // It goes by the pod's namespace even with a kubeconfig. NAMESPACE may be a list, or ALL.
  const auto own =
      options.invocation().read_file(kube::Surroundings().service_account / "namespace");
  if (own.ok() && !Trim(*own).empty()) settings["namespace"] = Trim(*own);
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

// Why /healthz fails, or "".
std::string Trouble(const Agent& agent, Duration patience) {
  const AgentHealth health = agent.health();
  if (!health.ready()) return "waiting for " + Join(health.waiting_for, ", ");
  if (!health.degraded()) return "";
  for (const SourceStatus& source : agent.engine().Status(StatusDetail::kFull).sources) {
    if (source.state == SourceStatus::State::kStale && source.age > patience) {
      return "cannot read " + source.name;
    }
  }
  return "";
}

void AddHealthListener(const Options& options, bool polls, Translation& result) {
  const http::Address address{
      .host = options.Text("HEALTH_HOST"),
      .port = static_cast<uint16_t>(options.Int("HEALTH_PORT", 8080, 0, UINT16_MAX))};
  if (!http::Address::Parse(address.ToString()).ok()) {
    return options.Warn("HEALTH_HOST", "is no host, so /healthz is not served");
  }
  // Charts for a k8s-sidecar without /healthz leave its port to the program, as Jenkins's do.
  const auto program = net::ParseEndpoint(Trim(options.Text("REQ_URL")));
  if (program && program->is_loopback() && program->port == std::to_string(address.port) &&
      address.host.empty()) {
    return options.Warn("HEALTH_PORT", "is the port of REQ_URL, so /healthz is not served");
  }
  result.agent_file["metrics"]["listen"] = address.ToString();
  const Duration beat = options.Seconds(polls ? "SLEEP_TIME" : "WATCH_SERVER_TIMEOUT", 60s);
  const Duration patience = options.Seconds("K8S_CONTACT_THRESHOLD_SECONDS", 2 * beat);
  // Charts put several of these in one pod, all with the same port.
  result.listener = {.trouble = [patience](const Agent& agent) { return Trouble(agent, patience); },
                     .optional = true};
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
  const bool polls = method == "SLEEP" || options.Has("RESOURCE_NAME");
  const Json output = FilesOutput(options, /*once=*/method == "LIST");
  result.agent_file["sources"] = ObjectSources(options);
  result.agent_file["outputs"].push_back(output);
  result.agent_file["kubernetes"] = ApiSettings(options.Tolerant(), polls);
  if (method == "LIST") {
    result.ending =
        output.contains("notify") ? Translation::Ending::kCalled : Translation::Ending::kWritten;
  } else {
    AddHealthListener(options.Tolerant(), polls, result);
  }
  ReadLogging(options.Tolerant(), result);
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
