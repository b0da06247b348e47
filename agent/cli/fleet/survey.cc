#include "agent/cli/fleet/survey.h"

#include <fmt/core.h>

#include <utility>

#include "base/core/text.h"

namespace hotconf::fleet {
namespace {

PodReport ReportFrom(const Result<net::Response>& answer, const ContentGoal& goal) {
  if (!answer.ok()) return {.reason = "does not answer: " + answer.error().message};
  if (!answer->ok()) return {.reason = fmt::format("answers HTTP {}", answer->status)};
  return ReadPodReport(answer->body, goal);
}

// A native sidecar is an init container. If the program has such a port too, the sidecar's wins.
std::optional<int64_t> PortNamed(kube::JsonView pod, std::string_view name) {
  std::optional<int64_t> number;
  for (const char* list : {"containers", "initContainers"}) {
    for (const kube::JsonView& container : pod["spec"][list].Items()) {
      for (const kube::JsonView& port : container["ports"].Items()) {
        if (port["name"].Text() == name) number = port["containerPort"].Int();
      }
    }
  }
  return number;
}

}  // namespace

Survey::Pod Survey::Pod::Decode(kube::JsonView pod) {
  constexpr int64_t kUsualPort = 9533;
  const std::string_view phase = pod["status"]["phase"].Text();
  return {
      .uid = std::string(pod["metadata"]["uid"].Text()),
      .node = std::string(pod["spec"]["nodeName"].Text()),
      .address = std::string(pod["status"]["podIP"].Text()),
      .port = PortNamed(pod, "hotconf").value_or(PortNamed(pod, "metrics").value_or(kUsualPort)),
      .finished = phase == "Succeeded" || phase == "Failed",
      .terminating = !pod["metadata"]["deletionTimestamp"].Text().empty()};
}

PodReport Survey::Member::Standing() const {
  using enum PodReport::State;
  if (!terminating) return report;
  if (report.state == kHasIt || report.state == kExcluded) return {kExcluded, "is terminating"};
  return {kBehind, "is terminating, and " + report.reason};
}

Survey::Survey(kube::BlockingConnection& cluster, SurveyOptions options, const ContentGoal& goal,
               std::function<void()> on_round)
    : cluster_(cluster),
      options_(std::move(options)),
      goal_(goal),
      on_round_(std::move(on_round)),
      next_round_(cluster.loop()),
      pods_(*cluster.client(),
            {.path = fmt::format("/api/v1/namespaces/{}/pods",
                                 UrlEncode(cluster.client()->default_namespace())),
             .label_selector = options_.selector},
            Pod::Decode, [this] {
              if (!std::exchange(started_, true)) StartRound();
            }) {}

void Survey::Recount(std::function<void()> done) {
  next_round_.Stop();
  pods_.Refresh([this, then = std::move(done)] {
    UpdateMembers();
    ScheduleRound();
    then();
  });
}

void Survey::UpdateMembers() {
  std::map<std::string, Member> earlier = std::exchange(members_, {});
  const auto pods = pods_.view();
  for (const auto& [key, pod] : *pods) {
    if (pod->finished || (pod->terminating && pod->address.empty())) continue;
    Member& member =
        members_[pod->uid] = {key.name, pod->node, earlier[pod->uid].report, pod->terminating};
    if (pod->address.empty()) member.report = {.reason = "has no address yet"};
  }
}

void Survey::ScheduleRound() {
  next_round_.Start(options_.interval, [this] { StartRound(); });
}

void Survey::StartRound() {
  UpdateMembers();
  const auto pods = pods_.view();
  for (const auto& [key, pod] : *pods) {
    if (members_.contains(pod->uid) && !pod->address.empty()) to_ask_.push_back(*pod);
  }
  AskMore();
}

void Survey::AskMore() {
  for (; !to_ask_.empty() && asking_.size() < options_.parallel; to_ask_.pop_front()) {
    const Pod& pod = to_ask_.front();
    const bool ipv6 = pod.address.find(':') != std::string::npos;
    const std::string url =
        fmt::format("http://{}:{}/metrics", ipv6 ? "[" + pod.address + "]" : pod.address,
                    options_.port ? *options_.port : pod.port);
    asking_[pod.uid] = cluster_.http().Send(
        {.url = url, .timeout = std::chrono::seconds(5)},
        [this, uid = pod.uid](const Result<net::Response>& answer) {
          members_[uid].report = ReportFrom(answer, goal_);
          asking_.erase(std::string(uid));  // A copy, since this ends the call that holds it.
          AskMore();
        });
  }
  if (!asking_.empty()) return;
  UpdateMembers();
  ScheduleRound();
  on_round_();
}

}  // namespace hotconf::fleet
