#include "agent/roles/action/rollout.h"

#include <fmt/core.h>

#include <utility>

#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::action {
namespace {

// Fails if the workload's own spec keeps its template from pods that do not have it yet.
Result<void> ReachesItsPods(const Json& workload) {
  const auto number = [&](std::initializer_list<std::string_view> path) {
    const Json& found = JsonAt(workload, path);
    return found.is_number_integer() ? found.get<int64_t>() : 0;
  };
  std::string why;
  if (JsonAt(workload, {"spec", "paused"}) == true) why = "it is paused";
  if (number({"spec", "updateStrategy", "rollingUpdate", "partition"}) > 0)
    why = "it has a partition";
  if (JsonText(workload, {"spec", "updateStrategy", "type"}) == "OnDelete") {
    why = "its updateStrategy is OnDelete";
  }
  // A DaemonSet has other names for the two.
  const int64_t pods =
      number({"status", "replicas"}) + number({"status", "desiredNumberScheduled"});
  const int64_t updated =
      number({"status", "updatedReplicas"}) + number({"status", "updatedNumberScheduled"});
  const bool seen = number({"status", "observedGeneration"}) >= number({"metadata", "generation"});
  if (why.empty() || (seen && updated >= pods)) return {};
  return Error{"its pods keep the old values until someone replaces them, as " + why};
}

std::string WorkloadPath(const RolloutAction& action, const std::string& default_namespace) {
  return fmt::format("/apis/apps/v1/namespaces/{}/{}s/{}",
                     UrlEncode(action.ns.empty() ? default_namespace : action.ns),
                     ToLower(action.kind), UrlEncode(action.name));
}

}  // namespace

void Rollout::AddRights(const RolloutAction& action, kube::Rights& rights) {
  rights.Add({"get", "patch"}, WorkloadPath(action, rights.default_namespace()));
}

Rollout::Rollout(kube::Client& client, const RolloutAction& action, std::string digest,
                 Duration timeout, Done done)
    : client_(client),
      path_(WorkloadPath(action, client.default_namespace())),
      annotation_(action.annotation),
      digest_(std::move(digest)),
      timeout_(timeout),
      done_(std::move(done)) {
  Read();
}

void Rollout::Read() {
  call_ = client_.Send({.path = path_, .timeout = timeout_},
                       [this](const Result<kube::ApiResponse>& answer) {
                         answer.ok() && answer->ok() ? Patch(answer->body) : Finish(answer);
                       });
}

void Rollout::Patch(const std::string& workload) {
  const Result<Json> read = ParseJson(workload);
  if (!read.ok()) return Finish(read.error());
  if (JsonText(*read, {"spec", "template", "metadata", "annotations", annotation_}) == digest_) {
    return std::exchange(done_, nullptr)(ReachesItsPods(*read));
  }
  Json patch;
  patch["metadata"]["resourceVersion"] = JsonText(*read, {"metadata", "resourceVersion"});
  patch["spec"]["template"]["metadata"]["annotations"][annotation_] = digest_;
  call_ = client_.Send({.method = "PATCH",
                        .path = path_ + "?fieldManager=hotconf",
                        .body = DumpJson(patch),
                        .content_type = "application/merge-patch+json",
                        .timeout = timeout_},
                       [this](const Result<kube::ApiResponse>& answer) {
                         // Most likely another agent was first, which one more read will show.
                         const bool conflict = answer.ok() && answer->status == 409;
                         conflict && !std::exchange(conflicted_, true) ? Read() : Finish(answer);
                       });
}

void Rollout::Finish(const Result<kube::ApiResponse>& answer) {
  const Done done = std::exchange(done_, nullptr);
  if (!answer.ok()) return done(answer.error());
  if (!answer->ok()) return done(kube::RefusalError(*answer));
  const Result<Json> patched = ParseJson(answer->body);
  done(patched.ok() ? ReachesItsPods(*patched) : patched.error());
}

}  // namespace hotconf::action
