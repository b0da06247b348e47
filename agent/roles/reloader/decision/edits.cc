#include "agent/roles/reloader/decision/edits.h"

#include <fmt/core.h>

#include <functional>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "base/core/hash.h"
#include "base/core/json.h"

namespace hotconf::reloader {
namespace {

Json Operation(std::string_view op, const std::string& path, Json value) {
  return {{"op", op}, {"path", path}, {"value", std::move(value)}};
}

Json Removal(const std::string& path) { return {{"op", "remove"}, {"path", path}}; }

std::string AnnotationPath(std::string_view name) {
  return (Json::json_pointer("/metadata/annotations") / std::string(name)).to_string();
}

std::string MarkerAnnotationPath() { return "/spec/template" + AnnotationPath(kLastReloadedFrom); }

std::string VariablePath(size_t container, size_t index) {
  return fmt::format("/spec/template/spec/containers/{}/env/{}", container, index);
}

void AddVariableEdits(const PodTemplate& pods, const Plan& plan, Json& patch) {
  std::set<std::pair<size_t, std::string>> written;  // Two names can give one variable.
  std::set<size_t> given_env;
  std::set<std::pair<size_t, size_t>, std::greater<>> removed;
  const auto env_of = [](size_t container) {
    return fmt::format("/spec/template/spec/containers/{}/env", container);
  };
  for (const Cause& cause : plan.causes) {
    const size_t container = pods.UseOf(cause.source).container;
    const std::string name = MarkerVariable(cause.source);
    const Container::Variable* old = pods.MarkerOf(cause.source);
    if (!written.emplace(container, name).second) continue;
    if (cause.mark.empty()) {
      if (old != nullptr) removed.emplace(container, old->index);
      continue;
    }
    // The pods may have been rolled on other content since this mark was written.
    const bool in_place = old != nullptr && old->value == cause.mark;
    const Json variable = {
        {"name", name},
        {"value", in_place ? Sha256(cause.mark).substr(0, cause.mark.size()) : cause.mark}};
    if (old != nullptr) {
      patch.push_back(Operation("replace", VariablePath(container, old->index), variable));
      continue;
    }
    const bool has_env = container < pods.containers.size() && pods.containers[container].has_env;
    if (!has_env && given_env.insert(container).second) {
      patch.push_back(Operation("add", env_of(container), Json::array()));
    }
    patch.push_back(Operation("add", env_of(container) + "/-", variable));
  }
  for (const auto& [container, index] : removed) {
    patch.push_back(Removal(VariablePath(container, index)));
  }
}

void AddAnnotationEdit(const Workload& workload, const Plan& plan, Json& patch) {
  const PodTemplate& pods = workload.pods;
  const Cause& cause = plan.causes.back();
  const size_t container = pods.UseOf(cause.source).container;
  // Its members are in Reloader's order.
  const nlohmann::ordered_json source = {
      {"type", MarkerType(cause.source.kind)},
      {"name", cause.source.name},
      {"namespace", workload.self.key.ns},
      {"hash", cause.mark.empty() ? DeletionMark() : cause.mark},
      {"containerRefs",
       nlohmann::ordered_json::array(
           {container < pods.containers.size() ? pods.containers[container].name : ""})},
      {"observedAt", std::chrono::system_clock::to_time_t(plan.now)}};
  if (!pods.has_metadata) {
    patch.push_back(Operation("add", "/spec/template/metadata", Json::object()));
  }
  if (!pods.has_annotations) {
    patch.push_back(Operation("add", "/spec/template/metadata/annotations", Json::object()));
  }
  patch.push_back(Operation("add", MarkerAnnotationPath(), source.dump()));
}

void AddMarkers(const Workload& workload, const Plan& plan, const Settings& settings, Json& patch) {
  if (settings.strategy == Strategy::kAnnotations) return AddAnnotationEdit(workload, plan, patch);
  AddVariableEdits(workload.pods, plan, patch);
}

// With their paths, in the order of the template.
std::vector<std::pair<std::string, std::string>> PlacedMarkers(const PodTemplate& pods) {
  std::vector<std::pair<std::string, std::string>> placed;
  if (pods.last_reloaded_from)
    placed.emplace_back(MarkerAnnotationPath(), *pods.last_reloaded_from);
  for (size_t container = 0; container < pods.containers.size(); ++container) {
    std::map<size_t, std::string> by_index;
    for (const auto& [name, variable] : pods.containers[container].markers)
      by_index[variable.index] = variable.value;
    for (const auto& [index, value] : by_index)
      placed.emplace_back(VariablePath(container, index), value);
  }
  return placed;
}

// Since `earlier`, markers have only been replaced, or added at the end of their lists.
void RestoreMarkers(const PodTemplate& pods, const Markers& earlier, Json& patch) {
  const auto placed = PlacedMarkers(pods);
  for (auto marker = placed.rbegin(); marker != placed.rend(); ++marker) {
    const auto& [path, value] = *marker;
    const auto was = earlier.find(path);
    if (was == earlier.end()) {
      patch.push_back(Removal(path));
    } else if (was->second != value) {
      const char* member = path == MarkerAnnotationPath() ? "" : "/value";
      patch.push_back(Operation("replace", path + member, was->second));
    }
  }
}

Json JobOfCronJob(const Json& cron_job, const Workload& workload, const Plan& plan) {
  const WorkloadKey& key = workload.self.key;
  const Json& model = JsonAt(cron_job, {"spec", "jobTemplate"});
  Json metadata = {{"name", plan.job_name},
                   {"generateName", key.name + "-"},
                   {"labels", JsonAt(model, {"metadata", "labels"})},
                   {"annotations", JsonAt(model, {"metadata", "annotations"})},
                   {"ownerReferences", Json::array({{{"apiVersion", "batch/v1"},
                                                     {"kind", "CronJob"},
                                                     {"name", key.name},
                                                     {"uid", workload.self.uid},
                                                     {"controller", true}}})}};
  metadata["annotations"]["cronjob.kubernetes.io/instantiate"] = "manual";
  return {{"metadata", std::move(metadata)}, {"spec", JsonAt(model, {"spec"})}};
}

Json JobOfJob(const Json& old) {
  Json job = {{"spec", JsonAt(old, {"spec"})}};
  for (const char* kept : {"name", "labels", "annotations", "ownerReferences", "finalizers"}) {
    job["metadata"][kept] = JsonAt(old, {"metadata", kept});
  }
  if (JsonAt(old, {"spec", "manualSelector"}) == true) return job;
  job["spec"].erase("selector");
  for (Json* labels :
       {&job["metadata"]["labels"], &job["spec"]["template"]["metadata"]["labels"]}) {
    if (!labels->is_object()) continue;
    for (const std::string name : {"controller-uid", "job-name"}) {
      labels->erase(name);
      labels->erase("batch.kubernetes.io/" + name);
    }
  }
  return job;
}

}  // namespace

Markers MarkersOf(const PodTemplate& pods) {
  const auto placed = PlacedMarkers(pods);
  return {placed.begin(), placed.end()};
}

const Edition& TargetOf(const Workload& workload, const Plan& plan) {
  return plan.step == Step::kEditTemplate ? workload.holder : workload.self;
}

std::string PatchFor(const Workload& workload, const Plan& plan, const Settings& settings) {
  const Edition& edition = TargetOf(workload, plan);
  const std::string& paused_at = settings.names.paused_at;
  Json patch = Json::array({Operation("test", "/metadata/uid", edition.uid),
                            Operation("test", "/metadata/generation", edition.generation)});
  if (plan.step == Step::kEditTemplate) AddMarkers(workload, plan, settings, patch);
  if (plan.step == Step::kRestartPods) {
    patch.push_back(Operation("add", "/spec/restartAt", FormatTime(plan.now, 0)));
  }
  if (plan.restore) RestoreMarkers(workload.pods, *plan.restore, patch);
  if (plan.resume) {
    if (workload.paused) patch.push_back(Removal("/spec/paused"));
    if (workload.annotations.contains(paused_at))
      patch.push_back(Removal(AnnotationPath(paused_at)));
  }
  if (plan.pause) {
    patch.push_back(Operation("add", "/spec/paused", true));
    patch.push_back(Operation("add", AnnotationPath(paused_at), FormatTime(plan.now, 0)));
  }
  return DumpJson(patch);
}

Result<std::string> JobFor(std::string_view object, const Workload& workload, const Plan& plan,
                           const Settings& settings) {
  const Result<Json> whole = ParseJson(object);
  if (!whole.ok()) return whole.error();
  try {
    Json job = plan.step == Step::kRunJob ? JobOfCronJob(*whole, workload, plan) : JobOfJob(*whole);
    job["apiVersion"] = "batch/v1";
    job["kind"] = "Job";
    Json patch = Json::array();
    AddMarkers(workload, plan, settings, patch);
    return DumpJson(job.patch(patch));
  } catch (const Json::exception&) {
    return Error{"its pod template is not of the form that Kubernetes gives one"};
  }
}

}  // namespace hotconf::reloader
