#include "agent/roles/static_pods/manifests/own_documents.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "agent/roles/static_pods/manifests/cluster_configuration.h"
#include "base/document/document.h"
#include "base/document/quantity.h"
#include "base/document/reader.h"
#include "base/kube/syntax.h"

namespace hotconf::manifests {
namespace {

Json ReadCommand(const Reader& spec) {
  Json command = spec.Required("command").Texts();
  if (spec["command"].present() && command.empty()) spec["command"].Fail("must not be empty");
  std::map<std::string, std::string> flags;
  for (const char* list : {"defaultArgs", "overrideArgs"}) {
    for (const Reader& flag : spec[list].Members()) {
      if (flag.name().empty() || flag.name().starts_with('-')) {
        flag.Fail("write a flag's name without its dashes");
      }
      flags[flag.name()] = flag.Text();
      if (flag.Text().empty() && spec[list].name() == "overrideArgs") flags.erase(flag.name());
    }
  }
  for (const auto& [name, value] : flags) command.push_back(fmt::format("--{}={}", name, value));
  return command;
}

Json ReadLivenessProbe(const Reader& probe) {
  probe.Only({"host", "port", "path", "scheme"});
  Json get = {{"path", probe["path"].Text("/healthz")},
              {"port", probe.Required("port").Int(0, 1, UINT16_MAX)},
              {"scheme", probe["scheme"].OneOf({"HTTP", "HTTPS"}, "HTTP")}};
  if (get["port"] == 0 && probe["port"].present()) probe["port"].Fail("must be at least 1");
  const std::string host = ProbeHost(probe["host"].Text("127.0.0.1"));
  if (!host.empty()) get["host"] = host;
  return {{"httpGet", get},
          {"initialDelaySeconds", 15},
          {"timeoutSeconds", 15},
          {"failureThreshold", 8}};
}

Json ReadContainer(const std::string& name, const Reader& spec) {
  Json container = {{"name", name},
                    {"image", spec.Required("image").Text()},
                    {"imagePullPolicy", "IfNotPresent"},
                    {"command", ReadCommand(spec)},
                    {"resources", Json::object()}};
  if (spec["cpu"].present()) {
    const Result<Quantity> cpu = Quantity::Parse(spec["cpu"].Text());
    if (cpu.ok() && *cpu >= Quantity()) {
      container["resources"]["requests"]["cpu"] = cpu->ToString();
    } else {
      spec["cpu"].Fail("must be a quantity that is not negative, such as 250m");
    }
  }
  if (spec["probe"].present()) container["livenessProbe"] = ReadLivenessProbe(spec["probe"]);
  return container;
}

void ReadOwnPod(const std::string& name, const Reader& spec, Recipes& recipes) {
  spec.Only({"image", "command", "defaultArgs", "overrideArgs", "cpu", "hostPaths", "annotations",
             "probe"});
  Json pod = {{"apiVersion", "v1"},
              {"kind", "Pod"},
              {"metadata",
               {{"name", name},
                {"namespace", "kube-system"},
                {"labels", {{"component", name}, {"tier", "control-plane"}}}}},
              {"spec",
               {{"containers", Json::array({ReadContainer(name, spec)})},
                {"hostNetwork", true},
                {"priorityClassName", "system-cluster-critical"}}},
              {"status", Json::object()}};
  for (const Reader& annotation : spec["annotations"].Members()) {
    const Result<void> valid = CheckLabelKey(annotation.name());
    if (!valid.ok()) annotation.Fail(valid.error().message);
    pod["metadata"]["annotations"][annotation.name()] = annotation.Text();
  }
  for (const Reader& item : spec["hostPaths"].Items()) {
    item.Only({"name", "hostPath", "mountPath", "readOnly", "pathType"});
  }
  for (const auto& [volume, path] : ReadHostPaths(spec["hostPaths"])) {
    MountHostPath(volume, path, name, pod);
  }
  if (recipes[name].own_pod) spec.Fail("another StaticPod has the same name");
  recipes[name].own_pod = std::move(pod);
}

void ReadOwnPatch(const std::string& name, const Reader& spec, const Limits& limits,
                  Recipes& recipes) {
  spec.Only({"component", "type", "patch"});
  const std::string component = ReadChecked(spec.Required("component"), CheckDnsLabel);
  const std::string type = spec["type"].OneOf({"strategic", "merge", "json"}, "strategic");
  const Reader body = spec.Required("patch");
  if (!body.present()) return;
  Patch patch{.type = PatchTypeNamed(type).value_or(Patch::Type::kStrategic),
              .origin = "StaticPodPatch " + name,
              .body = ToJson(body.node(), Typing::kYaml11)};
  for (const Error& error : CheckPatch(patch, limits)) body.Fail(error.message);
  recipes[component].patches.push_back(std::move(patch));
}

void ReadOwnFiles(const std::string& name, const Reader& spec, size_t max_bytes, Recipes& recipes) {
  static const RE2 kFileName(R"([\w-][\w.-]{0,199})");
  spec.Only({"component", "mountPath", "files"});
  FileSet set{.name = name, .mount_path = spec.Required("mountPath").Text()};
  if (spec["mountPath"].present() && !set.mount_path.starts_with('/')) {
    spec["mountPath"].Fail("must start with /");
  }
  size_t bytes = 0;
  for (const Reader& file : spec.Required("files").Members()) {
    if (!RE2::FullMatch(file.name(), kFileName)) {
      file.Fail("a file's name is letters, digits, _, - and dots, and does not start with a dot");
    }
    bytes += (set.files[file.name()] = file.Text()).size();
  }
  if (bytes > max_bytes) {
    spec["files"].Fail(fmt::format(
        "hold more than the limit of {} bytes; raise staticPods.maxFileBytes", max_bytes));
  }
  std::vector<FileSet>& sets =
      recipes[ReadChecked(spec.Required("component"), CheckDnsLabel)].file_sets;
  if (std::ranges::find(sets, name, &FileSet::name) != sets.end()) {
    spec.Fail("another StaticPodFiles for this component has the same name");
  }
  sets.push_back(std::move(set));
}

}  // namespace

Recipes ReadOwnDocuments(std::string_view text, const Limits& limits, size_t max_file_bytes,
                         Errors& errors) {
  const Result<std::vector<Node>> documents = ParseDocuments(text, limits);
  if (!documents.ok()) {
    errors.push_back(documents.error());
    return {};
  }
  Recipes recipes;
  for (const Node& document : *documents) {
    const Reader root(document, errors);
    root.Only({"apiVersion", "kind", "metadata", "spec"});
    root.Required("apiVersion").OneOf({"hotconf/v1"});
    const std::string kind =
        root.Required("kind").OneOf({"StaticPod", "StaticPodPatch", "StaticPodFiles"});
    root["metadata"].Only({"name"});
    const std::string name = ReadChecked(root.Required("metadata").Required("name"), CheckDnsLabel);
    const Reader spec = root.Required("spec");
    if (kind == "StaticPod") ReadOwnPod(name, spec, recipes);
    if (kind == "StaticPodPatch") ReadOwnPatch(name, spec, limits, recipes);
    if (kind == "StaticPodFiles") ReadOwnFiles(name, spec, max_file_bytes, recipes);
  }
  return recipes;
}

}  // namespace hotconf::manifests
