#include "agent/roles/extender/waker.h"

#include <algorithm>
#include <utility>

#include "agent/roles/extender/binder.h"
#include "base/core/json.h"
#include "base/core/text.h"
#include "base/kube/syntax.h"

namespace hotconf::extender {

bool Waker::Blocked::IsFree(const Situation& situation) const {
  const scheduling::ClusterView& cluster = *situation.cluster;
  const scheduling::Evaluation evaluation(pod, situation.policies(), cluster, WallNow());
  std::vector<scheduling::Objection> objections;
  return std::ranges::any_of(Split(nodes, ','), [&](std::string_view name) {
    evaluation.Judge(cluster.nodes->Find(name), objections);
    return scheduling::Refusal(objections) == nullptr;
  });
}

void Waker::AddRights(kube::Rights& rights) {
  rights.Add({"patch"}, PodPath(kube::kAnyName, kube::kAnyName));
}

Waker::Waker(const Host& host, Logger logger)
    : host_(host), logger_(logger), pause_(host.loop), expiry_(host.loop), worker_(host.loop) {}

void Waker::Configure(const WakeOptions& options) {
  options_ = options;
  enabled_ = options.enabled && host_.kube != nullptr;
  if (enabled_) return;
  pods_.clear();
  SetProblem(std::nullopt);
}

void Waker::OnChange(const Situation& situation) {
  situation_ = situation;
  for (auto& [id, entry] : pods_) {
    if (entry.state == Entry::State::kChecked) entry.state = Entry::State::kUnchecked;
  }
  Check();
}

void Waker::Note(const scheduling::Pod& pod, std::span<const scheduling::Candidate> nodes,
                 const Verdicts& verdicts) {
  if (!enabled_ || nodes.empty()) return;
  if (verdicts.passed > 0) {
    return host_.loop.Post(lifetime_.Guard([this, id = pod.Id()] { pods_.erase(id); }));
  }
  if (!CheckDnsLabel(pod.ns).ok() || !CheckDnsSubdomain(pod.name).ok()) return;
  auto blocked = std::make_shared<Blocked>(Blocked{pod});
  for (const scheduling::Candidate& node : nodes) blocked->nodes.append(node.name).append(",");
  blocked->nodes.pop_back();
  host_.loop.Post(lifetime_.Guard([this, kept = std::move(blocked)] { Remember(kept); }));
}

void Waker::Remember(const BlockedPtr& blocked) {
  if (!enabled_) return;
  const std::string id = blocked->pod.Id();
  if (pods_.size() >= options_.max_pods && !pods_.contains(id)) {
    if (overflowed_++ == 0) {
      logger_.Warn("too many blocked pods to wake them all; raise extender.wakePods.maxPods");
    }
    return;
  }
  pods_[id] = {blocked};
  Check();  // What frees it may have come while its request was being answered.
}

Waker::Entry* Waker::Find(const BlockedPtr& blocked) {
  const auto found = pods_.find(blocked->pod.Id());
  return found != pods_.end() && found->second.blocked == blocked ? &found->second : nullptr;
}

void Waker::Check() {
  const Clock::time_point oldest = Clock::now() - options_.forget_after;
  std::erase_if(pods_, [oldest](const auto& pod) { return pod.second.blocked->since < oldest; });
  if (!pods_.empty() && !expiry_.active()) {
    expiry_.Start(options_.forget_after, [this] { Check(); });
  }
  if (checking_ || !situation_.complete()) return;

  std::vector<BlockedPtr> due;
  for (auto& [id, entry] : pods_) {
    if (entry.state != Entry::State::kUnchecked) continue;
    entry.state = Entry::State::kChecked;
    due.push_back(entry.blocked);
  }
  if (due.empty()) return;
  checking_ = true;
  worker_.Submit(
      [pods = std::move(due), situation = situation_]() mutable {
        std::erase_if(pods, [&](const BlockedPtr& pod) { return !pod->IsFree(situation); });
        std::ranges::sort(pods, {}, [](const BlockedPtr& pod) { return pod->since; });
        return std::move(pods);
      },
      [this](const std::vector<BlockedPtr>& freed) { OnChecked(freed); });
}

void Waker::OnChecked(const std::vector<BlockedPtr>& freed) {
  checking_ = false;
  for (const BlockedPtr& blocked : freed) {
    Entry* entry = Find(blocked);
    if (entry == nullptr) continue;
    entry->state = Entry::State::kQueued;
    queue_.push_back(blocked);
  }
  if (!waking_) WakeNext();
  Check();
}

void Waker::WakeNext() {
  while (!queue_.empty() && Find(queue_.front()) == nullptr) queue_.pop_front();
  waking_ = !queue_.empty();
  if (!waking_) return SetProblem(std::nullopt);
  const BlockedPtr blocked = queue_.front();
  queue_.pop_front();
  const scheduling::Pod& pod = blocked->pod;
  Json patch;
  patch["metadata"]["annotations"][kWokenAnnotation] = FormatTime(WallNow(), 6);
  // A uid cannot be changed, so this spares a new pod of the same name.
  if (!pod.uid.empty()) patch["metadata"]["uid"] = pod.uid;
  call_ = host_.kube->Send(
      {.method = "PATCH",
       .path = PodPath(pod.ns, pod.name),
       .body = DumpJson(patch),
       .content_type = "application/merge-patch+json"},
      [this, blocked](const Result<kube::ApiResponse>& answer) { OnPatched(blocked, answer); });
}

void Waker::OnPatched(const BlockedPtr& blocked, const Result<kube::ApiResponse>& answer) {
  const std::string id = blocked->pod.Id();
  const int status = answer.ok() ? answer->status : 0;
  const bool gone = status == 404 || status == 409 || status == 422;
  if (const auto error = kube::FailureOf(answer); error && !gone) {
    if (!problem_) logger_.Warn("cannot wake pod", {{"pod", id}, {"error", error->message}});
    SetProblem(error->In("extender.wakePods"));
    queue_.push_back(blocked);
    return pause_.Start(backoff_.Next(), [this] { WakeNext(); });
  }
  if (!gone) {
    ++woken_;
    logger_.Info("pod woken", {{"pod", id}});
  }
  if (Find(blocked) != nullptr) pods_.erase(id);
  SetProblem(std::nullopt);
  backoff_.Reset();
  const Duration gap =
      Duration(std::chrono::seconds(1)) / static_cast<int64_t>(options_.per_second);
  pause_.Start(gap, [this] { WakeNext(); });
}

void Waker::SetProblem(std::optional<Error> problem) {
  if (problem == problem_) return;
  problem_ = std::move(problem);
  host_.changed();
}

Json Waker::Describe() const {
  return {{"enabled", enabled_.load()},
          {"blocked", pods_.size()},
          {"woken", woken_},
          {"overflowed", overflowed_}};
}

void Waker::Measure(Metrics& metrics) const {
  if (!enabled_) return;
  metrics.Gauge("hotconf_extender_blocked_pods", "Pods that were refused every node, and wait.",
                static_cast<double>(pods_.size()), {});
  metrics.Counter("hotconf_extender_woken_pods_total", "Blocked pods that were woken by a patch.",
                  static_cast<double>(woken_), {});
}

}  // namespace hotconf::extender
