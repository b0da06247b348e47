#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "agent/cli/fleet/pod_report.h"
#include "base/kube/blocking_connection.h"
#include "base/kube/cache.h"
#include "base/loop/timer.h"

namespace hotconf::fleet {

struct SurveyOptions {
  std::string selector;
  std::optional<uint16_t> port;  // Default: the one named hotconf or metrics, else 9533.
  size_t parallel = 32;
  Duration interval = std::chrono::seconds(1);
};

// Watches a namespace's pods, and asks every one of them, round after round. Loop thread only.
class Survey {
 public:
  struct Member {
    std::string name;
    std::string node;
    PodReport report;
    bool terminating = false;

    // A pod that is leaving counts only against the content, and only until it has left.
    PodReport Standing() const;
  };

  // `goal` must outlive it. `on_round` is called when every pod has been asked again.
  Survey(kube::BlockingConnection& cluster, SurveyOptions options, const ContentGoal& goal,
         std::function<void()> on_round);

  // For `on_round`: lists the pods again, and calls `done` before the next round begins. members()
  // then has any pod that the watch had missed, as one that has not been asked.
  void Recount(std::function<void()> done);

  // The pods that may be running, by uid. Between rounds, each report is of the last round.
  const std::map<std::string, Member>& members() const { return members_; }
  const kube::SyncState& pod_list() const { return pods_.state(); }

 private:
  struct Pod {
    std::string uid;
    std::string node;
    std::string address;
    int64_t port = 0;
    bool finished = false;
    bool terminating = false;

    static Pod Decode(kube::JsonView pod);
    bool operator==(const Pod&) const = default;
  };

  void StartRound();
  void AskMore();
  void ScheduleRound();
  void UpdateMembers();

  kube::BlockingConnection& cluster_;
  const SurveyOptions options_;
  const ContentGoal& goal_;
  const std::function<void()> on_round_;
  std::map<std::string, Member> members_;
  std::deque<Pod> to_ask_;
  std::map<std::string, net::Call> asking_;  // By uid.
  bool started_ = false;
  Timer next_round_;
  kube::Cache<Pod> pods_;
};

}  // namespace hotconf::fleet
