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
  ContentGoal goal;
  std::optional<uint16_t> port;  // Default: the container port named "metrics", else 9533.
  size_t parallel = 32;
  Duration interval = std::chrono::seconds(1);
};

// Watches a namespace's pods, and asks each one, round after round, until it has the content. Loop
// thread only.
class Survey {
 public:
  struct Member {
    std::string name;
    std::string node;
    PodReport report;
  };

  // `on_round` is called when every pod that was behind has been asked again.
  Survey(kube::BlockingConnection& cluster, SurveyOptions options, std::function<void()> on_round);

  // The pods that are neither finished nor being deleted, by uid, as of the last round.
  const std::map<std::string, Member>& members() const { return members_; }
  const kube::SyncState& pod_list() const { return pods_.state(); }

 private:
  struct Pod {
    std::string uid;
    std::string node;
    std::string address;
    int64_t port = 0;
    bool gone = false;

    static Pod Decode(kube::JsonView pod);
    bool operator==(const Pod&) const = default;
  };

  void StartRound();
  void AskMore();

  kube::BlockingConnection& cluster_;
  const SurveyOptions options_;
  const std::function<void()> on_round_;
  std::map<std::string, Member> members_;
  std::deque<Pod> to_ask_;
  std::map<std::string, net::Call> asking_;  // By uid.
  bool started_ = false;
  Timer next_round_;
  kube::Cache<Pod> pods_;
};

}  // namespace hotconf::fleet
