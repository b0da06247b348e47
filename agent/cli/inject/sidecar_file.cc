#include "agent/cli/inject/sidecar_file.h"

#include <fmt/core.h>
#include <re2/re2.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "agent/cli/inject/manifest_text.h"
#include "agent/cli/inject/nodes.h"
#include "base/core/json.h"
#include "base/core/replace.h"

namespace hotconf::inject {
namespace {

// The kubelet lets a pod's fsGroup read every file, which is needless where all readers own them.
// The owner's right to read stands for root's, whose the kubelet's files are.
std::string ModeText(mode_t mode, const LiveVolume& volume, const Plan& plan) {
  const bool others_read =
      std::ranges::any_of(plan.pod.containers, [&](const Container& container) {
        return container.Mounts(volume.name) && (!plan.user || container.user != plan.user);
      });
  if (plan.pod.has_fs_group && others_read) mode |= S_IRGRP;
  return fmt::format("{:04o}", mode | S_IRUSR);
}

// One agent has one set of keys, so with several sources each key starts with a folder. Those of a
// volume that give all their keys share one, in which the later wins as under the kubelet.
void AddVolume(const LiveVolume& volume, const Plan& plan, Node& file) {
  const bool alone = plan.volumes.size() == 1 && volume.sources.size() == 1;
  Json output = {{"name", volume.name},
                 {"directory", FolderOf(volume.name)},
                 {"mode", ModeText(volume.mode, volume, plan)}};
  for (const LiveVolume::Source& from : volume.sources) {
    const std::string name = volume.sources.size() == 1
                                 ? volume.name
                                 : fmt::format("{}.{}", volume.name, &from - volume.sources.data());
    const std::string prefix = alone ? "" : (from.items.empty() ? volume.name : name) + "/";
    Json source = {{"name", name}, {"gunzip", false}, {"control", false}};
    source[from.secret ? "secret" : "configMap"]["name"] = from.name;
    if (from.optional) source["optional"] = true;
    if (!alone) {
      source["keyTemplate"] = prefix + "{key}";
      output["sources"].push_back(name);
      if (from.items.empty()) output["stripPrefix"] = prefix;
    }
    for (const LiveVolume::Item& item : from.items) {
      source["keys"].push_back(item.key);
      output["items"].push_back({{"key", prefix + item.key},
                                 {"path", item.path},
                                 {"mode", ModeText(item.mode, volume, plan)},
                                 {"optional", from.optional}});
    }
    Node& added = MakeList(file, "sources").emplace_back(NodeFromJson(source));
    if (!plan.wishes.rollout.is_null()) SetNode(added, "rollout", plan.wishes.rollout);
  }
  MakeList(file, "outputs").push_back(NodeFromJson(output));
}

void FillInFolder(Node& node, const std::string& folder) {
  node.text = ReplaceAll(std::move(node.text), "{dir}", folder);
  for (Node& child : node.children) FillInFolder(child, folder);
}

void AddCalls(const Plan& plan, Node& output) {
  const Wishes& wishes = plan.wishes;
  Node notify = wishes.notify;
  for (Node& target : notify.children) {
    // The program starts on the first files. Only a rollout needs its answer to them, as a pass.
    if (target.is_map() && target.Find("onStart") == nullptr && !plan.passes_by_answer()) {
      Set(target, "onStart", false);
    }
  }
  const std::string& first = plan.volumes.front().name;
  for (auto [key, call] : {std::pair("check", wishes.check), std::pair("notify", notify),
                           std::pair("verify", wishes.verify)}) {
    if (At(output, {"name"}).text != first) FillInFolder(call, FolderOf(first));
    if (!call.is_null()) SetNode(output, key, std::move(call));
  }
}

// Every source and output has a copy of the annotation, and so of its mistakes.
void BlameAnnotations(const Errors& found, Errors& errors) {
  static const RE2 kCopy(R"(^\w+\[\d+\]\.(notify|check|verify|rollout)(?:\[0\])?)");
  for (Error error : found) {
    error.line = 0;
    if (!RE2::Replace(&error.key, kCopy, R"(hotconf/\1)")) error.key = kLiveVolumes;
    if (std::ranges::count(errors, error) == 0) errors.push_back(std::move(error));
  }
}

// These would pass the reader, and then strand the pod or the rollout.
void CheckProspects(const Wishes& wishes, const AgentFile& file, Errors& errors) {
  if (ToJsonText(wishes.verify).find("{mark}") != std::string::npos) {
    errors.push_back({.message = "{mark} needs a template to write it, and a live volume has none",
                      .key = "hotconf/verify"});
  }
  const std::optional<rollout::Schedule>& schedule = file.engine.sources.front().rollout;
  const bool has_evidence = !wishes.check.is_null() ||
                            wishes.Signals().size() < wishes.notify.children.size() ||
                            std::ranges::any_of(wishes.Signals(), [](const Node* signal) {
                              return signal->Find("runtimeInfo") != nullptr;
                            });
  if (schedule && schedule->needs_passes() && !has_evidence) {
    errors.push_back({.message = "its later waves wait for a pass, which takes hotconf/check or a "
                                 "notify target that answers; "
                                 "add one, or give them `verified: 0`",
                      .key = "hotconf/rollout"});
  }
}

}  // namespace

SidecarFile MakeSidecarFile(const Plan& plan, const std::string& lease,
                            const std::vector<Feature>& features, Errors& errors) {
  Node file = NodeFromJson({{"version", 1}});
  Set(file, "kubernetes", Json::object());
  if (!plan.wishes.rollout.is_null()) Set(file, "rollouts", {{"lease", lease}});
  for (const LiveVolume& volume : plan.volumes) AddVolume(volume, plan, file);
  for (Node& output : MakeList(file, "outputs")) AddCalls(plan, output);
  Set(file, "stateDir", fmt::format("{}/state", kRunFolder));
  Set(file, "admin", {{"listen", fmt::format("unix:{}/admin.sock", kRunFolder)}});
  if (plan.port) Set(file, "metrics", {{"listen", fmt::format(":{}", *plan.port)}});

  Errors found;
  SidecarFile made{ManifestText(file), ReadAgentFile(file, kAgentFolder, features, found)};
  BlameAnnotations(found, errors);
  if (found.empty()) CheckProspects(plan.wishes, made.read, errors);
  return made;
}

}  // namespace hotconf::inject
