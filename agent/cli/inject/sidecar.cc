#include "agent/cli/inject/sidecar.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "agent/cli/inject/nodes.h"
#include "agent/cli/inject/sidecar_file.h"
#include "base/core/json.h"
#include "base/document/quantity.h"

namespace hotconf::inject {
namespace {

constexpr const char* kTokenFolder = "/var/run/secrets/kubernetes.io/serviceaccount";

std::string UnusedName(const std::string& wanted, const std::set<std::string>& taken) {
  std::string name = wanted;
  for (int i = 2; taken.contains(name); ++i) name = fmt::format("{}-{}", wanted, i);
  return name;
}

Json FieldOfPod(const char* path) { return {{"apiVersion", "v1"}, {"fieldPath", path}}; }

// What Kubernetes would mount in every container, for the sidecar alone.
Json TokenProjection() {
  const Json authority = {{"key", "ca.crt"}, {"path", "ca.crt"}};
  const Json ns = {{"path", "namespace"}, {"fieldRef", FieldOfPod("metadata.namespace")}};
  return {{"sources",
           Json::array({{{"serviceAccountToken", {{"path", "token"}}}},
                        {{"configMap",
                          {{"name", "kube-root-ca.crt"}, {"items", Json::array({authority})}}}},
                        {{"downwardAPI", {{"items", Json::array({ns})}}}}})}};
}

bool SameQuantity(const Node& a, const Node& b) {
  const Result<Quantity> first = Quantity::Parse(a.text);
  const Result<Quantity> second = Quantity::Parse(b.text);
  return first.ok() && second.ok() && *first == *second;
}

// A limit where every container has one, as a quota may demand. A Guaranteed pod stays so.
Json ResourcesFor(const Plan& plan) {
  if (!plan.wishes.resources.is_null()) return AsKubernetesReads(plan.wishes.resources);
  if (plan.pod.has_resources) return Json::object();
  const Json limits = {{"cpu", "200m"}, {"memory", "256Mi"}};
  Json resources = {{"requests", {{"cpu", "10m"}, {"memory", "32Mi"}}}};
  bool guaranteed = true;
  for (const char* kind : {"cpu", "memory"}) {
    bool limited = true;
    for (const Container& container : plan.pod.containers) {
      const Node& limit = At(container.written, {"resources", "limits", kind});
      const Node& request = At(container.written, {"resources", "requests", kind});
      limited = limited && !limit.is_null();
      guaranteed = guaranteed && limited && (request.is_null() || SameQuantity(request, limit));
    }
    if (limited) resources["limits"][kind] = limits[kind];
  }
  if (guaranteed) resources["requests"] = limits;
  return resources;
}

// Passes Pod Security `restricted` wherever the program's container does.
Json LeastPrivilege(const Plan& plan, std::optional<int64_t> user) {
  Json context = {{"allowPrivilegeEscalation", false},
                  {"runAsNonRoot", true},
                  {"readOnlyRootFilesystem", true},
                  {"capabilities", {{"drop", Json::array({"ALL"})}}}};
  if (!plan.pod.has_seccomp) context["seccompProfile"]["type"] = "RuntimeDefault";
  if (user) context["runAsUser"] = *user;
  return context;
}

Json SecurityFor(const Plan& plan) {
  Json programs = AsKubernetesReads(At(plan.program.written, {"securityContext"}));
  if (plan.likeness == Plan::Likeness::kSurroundings) return programs;
  Json context = LeastPrivilege(plan, plan.user);
  if (plan.likeness == Plan::Likeness::kNone) return context;
  for (const char* key : {"runAsGroup", "seLinuxOptions", "appArmorProfile"}) {
    if (programs.contains(key)) context[key] = programs[key];
  }
  if (plan.program.may_be_root()) {
    context["runAsNonRoot"] = false;
    // A program that starts as root may have become another user.
    if (!plan.wishes.Signals().empty()) context["capabilities"]["add"] = Json::array({"KILL"});
  }
  return context;
}

Json VariablesFor(const Plan& plan) {
  std::map<std::string, Json> own;
  const auto from_pod = [&](const char* name, const char* path) {
    own[name]["valueFrom"]["fieldRef"] = FieldOfPod(path);
  };
  own["RUNTIME_DIRECTORY"]["value"] = kRunFolder;  // Where `hotconf status` looks for the socket.
  if (!plan.wishes.rollout.is_null()) {
    from_pod("NODE_NAME", "spec.nodeName");
    from_pod("POD_NAME", "metadata.name");
    from_pod("POD_UID", "metadata.uid");
  }
  if (plan.likeness >= Plan::Likeness::kImage) {  // The program's own must not lead hotconf astray.
    from_pod("NAMESPACE", "metadata.namespace");
    own["KUBECONFIG"]["value"] = "/dev/null";
    own["NO_PROXY"]["value"] = "*";
  }
  Json variables = Json::array();
  for (auto& [name, variable] : own) {
    variable["name"] = name;
    variables.push_back(variable);
  }
  if (plan.likeness != Plan::Likeness::kSurroundings) return variables;
  for (const Node& variable : At(plan.program.written, {"env"}).children) {
    if (!own.contains(At(variable, {"name"}).text))
      variables.push_back(AsKubernetesReads(variable));
  }
  return variables;
}

// By path, so that none is there twice.
using MountsByPath = std::map<std::string, Json>;

// The program's view of a live volume is read-only, so whatever it mounts within needs a mount
// point that is there already. Mounting the same in the sidecar makes one.
void AddMountsWithin(const Plan& plan, const Container& container, const Mount& outer,
                     MountsByPath& mounts) {
  for (const Mount& inner : container.mounts) {
    const std::filesystem::path way = inner.path.lexically_relative(outer.path);
    if (way.empty() || way == "." || *way.begin() == "..") continue;
    Json& mount = mounts[FolderOf(outer.volume) / way] = {{"name", inner.volume}};
    if (const Node* part = inner.written.Find("subPath")) mount["subPath"] = part->text;
    // Another may have to be mounted within a live volume in turn.
    if (!plan.IsLive(inner.volume)) mount["readOnly"] = true;
  }
}

MountsByPath MountsForVolumes(const Plan& plan) {
  MountsByPath mounts;
  for (const Container& container : plan.pod.containers) {
    for (const Mount& mount : container.mounts) {
      if (!plan.IsLive(mount.volume)) continue;
      mounts[FolderOf(mount.volume)]["name"] = mount.volume;
      AddMountsWithin(plan, container, mount, mounts);
    }
  }
  if (plan.likeness != Plan::Likeness::kSurroundings) return mounts;
  for (const Mount& mount : plan.program.mounts) {
    mounts[mount.path] =
        plan.IsLive(mount.volume) ? Json{{"name", mount.volume}} : AsKubernetesReads(mount.written);
  }
  return mounts;
}

class SidecarBuilder {
 public:
  SidecarBuilder(const Plan& plan, const std::string& image)
      : plan_(plan), image_(image), mounts_(MountsForVolumes(plan)) {
    for (const Container& container : plan.pod.containers) taken_.insert(container.name);
  }

  Sidecar Build(const std::string& config_map) && {
    AddOwnVolume("hotconf-agent", {{"configMap", {{"name", config_map}}}}, kAgentFolder);
    AddOwnVolume("hotconf-token", {{"projected", TokenProjection()}}, kTokenFolder);
    AddOwnVolume("hotconf-run", {{"emptyDir", Json::object()}}, kRunFolder, /*read_only=*/false);
    if (in_programs_image()) AddCopier();
    const std::string file = fmt::format("{}/{}", kAgentFolder, kAgentFile);
    if (plan_.fills_before_checking())
      AddContainer("hotconf-prefill", Running({"prefill", "-c", file}));
    Json agent = Running({"run", "-c", file, "--log-format", "json"});
    agent["restartPolicy"] = "Always";
    AddProbes(agent);
    AddContainer("hotconf", std::move(agent));
    return std::move(sidecar_);
  }

 private:
  bool in_programs_image() const { return plan_.likeness >= Plan::Likeness::kImage; }
  std::string executable() const {
    return in_programs_image() ? fmt::format("{}/bin/hotconf", kBundleFolder) : "hotconf";
  }

  std::string AddOwnVolume(const std::string& wanted, Json volume, const char* path,
                           bool read_only = true) {
    std::string name = UnusedName(wanted, plan_.pod.volumes);
    volume["name"] = name;
    sidecar_.volumes.push_back(NodeFromJson(volume));
    mounts_[path] = {{"name", name}, {"readOnly", read_only}};
    return name;
  }

  void AddContainer(const std::string& wanted, Json container) {
    container["resources"] = ResourcesFor(plan_);
    Node& added =
        sidecar_.containers.emplace_back(NodeFromJson({{"name", UnusedName(wanted, taken_)}}));
    for (const auto& member : container.items()) {
      if (!member.value().empty()) Set(added, member.key(), member.value());
    }
  }

  void AddCopier() {
    const Json mount = {
        {"name", AddOwnVolume("hotconf-bundle", {{"emptyDir", Json::object()}}, kBundleFolder)},
        {"mountPath", kBundleFolder}};
    AddContainer("hotconf-copy",
                 {{"image", image_},
                  {"args", Json::array({"self-copy", kBundleFolder})},
                  {"securityContext", LeastPrivilege(plan_, plan_.unprivileged_user())},
                  {"volumeMounts", Json::array({mount})}});
  }

  Json Running(const std::vector<std::string>& arguments) const {
    Json container = {{"image", image_},
                      {"args", arguments},
                      {"env", VariablesFor(plan_)},
                      {"securityContext", SecurityFor(plan_)}};
    const auto borrow = [&](const char* key) {
      container[key] = AsKubernetesReads(At(plan_.program.written, {key}));
    };
    if (in_programs_image()) {
      container["command"] = Json::array({executable()});
      borrow("image");
      borrow("imagePullPolicy");
    }
    if (plan_.likeness == Plan::Likeness::kSurroundings) borrow("envFrom");
    for (auto [path, mount] : mounts_) {
      mount["mountPath"] = path;
      container["volumeMounts"].push_back(std::move(mount));
    }
    return container;
  }

  // The kubelet starts the next container when the start-up probe passes, with the files in place.
  void AddProbes(Json& container) const {
    Json& startup = container["startupProbe"] = {
        {"periodSeconds", 1}, {"timeoutSeconds", 5}, {"failureThreshold", 600}};
    if (!plan_.port) {
      startup["exec"]["command"] = Json::array({executable(), "wait", "--timeout", "3s"});
      return;
    }
    const std::string port = UnusedName("hotconf", plan_.pod.port_names);
    container["ports"].push_back({{"name", port}, {"containerPort", *plan_.port}});
    startup["httpGet"] = {{"path", "/readyz"}, {"port", port}};
    container["livenessProbe"] = {{"httpGet", {{"path", "/livez"}, {"port", port}}},
                                  {"timeoutSeconds", 5}};
  }

  const Plan& plan_;
  const std::string& image_;
  MountsByPath mounts_;
  std::set<std::string> taken_;  // Names of containers.
  Sidecar sidecar_;
};

}  // namespace

Sidecar MakeSidecar(const Plan& plan, const std::string& image, const std::string& config_map) {
  return SidecarBuilder(plan, image).Build(config_map);
}

}  // namespace hotconf::inject
