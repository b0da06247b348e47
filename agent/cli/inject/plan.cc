#include "agent/cli/inject/plan.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <set>

#include "agent/cli/inject/nodes.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::inject {
namespace {

using Likeness = Plan::Likeness;

constexpr int64_t kUsualPort = 9533;
constexpr int64_t kImagesUser = 65532;

// Those that the annotations signal or run.
std::set<std::string> ProgramNames(const Wishes& wishes) {
  std::set<std::string> names;
  for (const Node* signal : wishes.Signals()) names.insert(At(*signal, {"process"}).text);
  const Node& command = wishes.check.is_map() ? At(wishes.check, {"exec"}) : wishes.check;
  if (!command.children.empty())
    names.insert(std::filesystem::path(command.children.front().text).filename());
  return names;
}

Result<Container> ChooseProgram(const Plan& plan) {
  const Wishes& wishes = plan.wishes;
  std::vector<Container> left = plan.pod.containers;
  if (!wishes.container.empty()) {
    const auto stated = std::ranges::find(left, wishes.container, &Container::name);
    if (stated == left.end()) return Error{"there is no container " + Quote(wishes.container)};
    return *stated;
  }
  const auto prefer = [&left](const auto& wanted) {
    if (std::ranges::any_of(left, wanted)) std::erase_if(left, std::not_fn(wanted));
  };
  const std::set<std::string> names = ProgramNames(wishes);
  prefer([](const Container& c) {
    return !c.init || At(c.written, {"restartPolicy"}).text == "Always";
  });
  prefer([&](const Container& c) { return names.contains(c.name); });
  prefer([&](const Container& c) { return c.Mounts(wishes.volumes.front()); });
  if (left.size() > 1 && (wishes.NeedsProgramsFiles() || !wishes.Signals().empty())) {
    return Error{fmt::format("is needed, to say whether the program is in {} or in {}",
                             Quote(left[0].name), Quote(left[1].name))};
  }
  return left.front();
}

Likeness LikenessFor(const Plan& plan) {
  if (plan.wishes.NeedsProgramsFiles()) return Likeness::kSurroundings;
  const bool must_own =
      !plan.pod.has_fs_group && std::ranges::any_of(plan.volumes, &LiveVolume::is_private);
  if (!must_own && plan.wishes.Signals().empty()) return Likeness::kNone;
  return plan.program.user ? Likeness::kUser : Likeness::kImage;
}

void CheckSignals(const Plan& plan, Errors& errors) {
  const auto refuse = [&](const char* why) {
    errors.push_back({.message = why, .key = "hotconf/notify"});
  };
  for (const Node* signal : plan.wishes.Signals()) {
    if (plan.pod.host_processes && signal->Find("pidFile") == nullptr) {
      refuse(
          "under hostPID, every process of that name on the node would be signalled; give a "
          "pidFile or a URL");
    } else if (!plan.pod.host_processes && plan.pod.shares_processes == false) {
      refuse(
          "a signal needs one process namespace; remove `shareProcessNamespace: false`, or give a "
          "URL");
    }
  }
}

// A program need not declare its ports, so any number in the template may be one.
int64_t UnusedPort(const Node& pod_template) {
  const std::string text = ToJsonText(pod_template);
  int64_t port = kUsualPort;
  while (RE2::PartialMatch(text, fmt::format(R"(\b{}\b)", port))) ++port;
  return port;
}

void ChoosePort(const Node& pod_template, Plan& plan, Errors& errors) {
  plan.port = plan.wishes.port;
  // On the node's network a port would be taken from every other pod.
  if (!plan.port && !plan.pod.host_network) plan.port = UnusedPort(pod_template);
  for (const Container& container : plan.pod.containers) {
    for (const Node& port : At(container.written, {"ports"}).children) {
      if (!plan.port || At(port, {"containerPort"}).text != std::to_string(*plan.port)) continue;
      errors.push_back({.message = "is a port of the container " + Quote(container.name),
                        .key = "hotconf/port"});
    }
  }
}

}  // namespace

bool Plan::IsLive(const std::string& volume) const {
  return std::ranges::count(wishes.volumes, volume) > 0;
}

std::optional<int64_t> Plan::unprivileged_user() const {
  return program.user == 0 ? kImagesUser : program.user;
}

Plan MakePlan(const Node& pod_template, Errors& errors) {
  const Node written_spec = NodeFromJson(AsKubernetesReads(At(pod_template, {"spec"})));
  const Reader spec(written_spec, errors, "spec");
  Plan plan{.wishes = ReadWishes(At(pod_template, {"metadata", "annotations"}), errors),
            .pod = ReadPod(spec)};
  plan.volumes = ReadLiveVolumes(spec, plan.pod, plan.wishes.volumes, errors);
  if (!errors.empty()) return plan;
  if (const Result<Container> program = ChooseProgram(plan); program.ok()) {
    plan.program = *program;
  } else {
    errors.push_back({.message = program.error().message, .key = "hotconf/container"});
  }
  plan.likeness = LikenessFor(plan);
  plan.user = plan.likeness == Likeness::kNone ? plan.unprivileged_user() : plan.program.user;
  CheckSignals(plan, errors);
  ChoosePort(pod_template, plan, errors);
  return plan;
}

}  // namespace hotconf::inject
