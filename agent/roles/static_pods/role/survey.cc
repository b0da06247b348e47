#include "agent/roles/static_pods/role/survey.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "agent/roles/static_pods/manifests/pod.h"
#include "agent/roles/static_pods/role/desired_pods.h"

namespace hotconf::staticpods {
namespace {

// A patch folder is shared with kubeadm, so it may be for components that are not ours.
std::vector<std::string> PatchTargets(std::vector<std::string> components) {
  for (const std::string_view name : manifests::kKubeadmComponents) {
    if (std::ranges::find(components, name) == components.end()) components.emplace_back(name);
  }
  return components;
}

struct StepTaker {
  Slot& slot;
  const Goal* goal;

  Result<void> operator()(const BeginStep& step) const {
    if (goal == nullptr || goal->Digest() != step.digest) return {};
    return slot.Begin(*goal, step.ill);
  }
  Result<void> operator()(const ConfirmStep& step) const { return slot.Confirm(step.serial); }
  Result<void> operator()(const RestoreStep& step) const {
    return slot.Fail(step.serial, step.failure);
  }
  Result<void> operator()(ForgetFailureStep) const { return slot.ForgetFailure(); }
  Result<void> operator()(ForgetInconclusiveStep) const { return slot.ForgetInconclusive(); }
};

}  // namespace

Surveyor::Surveyor(const Options& options, const std::filesystem::path& state_folder,
                   std::string hash_key)
    : options_(options), hash_key_(std::move(hash_key)) {
  for (const std::string& component : options.components) {
    slots_.emplace(component, Slot(component, options, state_folder));
  }
}

Survey Surveyor::Run(const SurveyInput& input) {
  Survey survey;
  const DesiredPods* desired = input.snapshot ? input.snapshot->Get<DesiredPods>() : nullptr;
  std::vector<manifests::Patch> patches;
  if (input.patch_folder) {
    patches = ReadPatches(options_.patch_directory, *input.patch_folder,
                          PatchTargets(options_.components), options_.limits, survey.patch_folder);
    if (!input.patch_folder->loaded || !survey.patch_folder.errors.empty()) desired = nullptr;
  }
  for (const std::string& component : options_.components) {
    std::optional<Goal> goal;
    if (desired != nullptr) {
      goal = {.recipe = RecipeFor(desired->recipes, component, patches),
              .salt = desired->secret && desired->salt.empty() ? hash_key_ : desired->salt,
              .secret = desired->secret,
              .allow_unverified = std::ranges::count(input.allow_unverified, component) > 0};
    }
    survey.components.push_back(Visit(component, goal ? &*goal : nullptr, input.steps));
  }
  return survey;
}

ComponentStatus Surveyor::Visit(const std::string& component, const Goal* goal,
                                const std::vector<Step>& steps) {
  Slot& slot = slots_.at(component);
  Errors faults;
  for (const Step& step : steps) {
    if (step.component != component) continue;
    const Result<void> done = std::visit(StepTaker{slot, goal}, step.action);
    if (!done.ok()) faults.push_back(done.error());
  }
  slot.Settle(goal);
  ComponentStatus status = slot.Look(goal);
  if (!faults.empty()) {
    status.problems = std::move(faults);
    status.differs = false;
  }
  return status;
}

}  // namespace hotconf::staticpods
