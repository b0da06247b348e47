#include "agent/cli/fleet/wait_command.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "agent/cli/fleet/present_content.h"
#include "agent/cli/fleet/survey.h"
#include "agent/engine/rollout/fleet_view.h"
#include "agent/role/lease_flags.h"
#include "base/core/json.h"
#include "base/document/scalars.h"
#include "base/kube/selector.h"
#include "base/kube/watched_lease.h"

namespace hotconf::fleet {
namespace {

using State = PodReport::State;

// A number of pods, or a share of them.
struct Quorum {
  double amount = 100;
  bool percent = true;

  bool MetBy(size_t have, size_t total) const {
    return have > 0 && static_cast<double>(have) * (percent ? 100 : 1) >=
                           amount * static_cast<double>(percent ? total : 1);
  }
};

Result<Quorum> ReadQuorum(std::string_view text) {
  const bool percent = text.ends_with('%');
  const Result<double> amount = ParseFloat(text.substr(0, text.size() - (percent ? 1 : 0)));
  if (amount.ok() && *amount > 0 && (!percent || *amount <= 100)) return Quorum{*amount, percent};
  return Error{"--min takes a share of the pods, such as 99%, or a number of them"};
}

Result<SurveyOptions> ReadSurveyOptions(const Arguments& arguments) {
  SurveyOptions options{arguments.Text("--pods")};
  const bool named = arguments.Has("--digest") ? arguments.Text("--digest").starts_with("sha256:")
                                               : arguments.Has("--config");
  if (arguments.Text("--source").empty() || !named) {
    return Error{
        "--pods needs --source, and either that source's --digest, sha256:..., or the agent file "
        "with -c"};
  }
  for (const char* flag :
       {"--configmap", "--secret", "--resource-version", "--value", "--generation", "--admin"}) {
    if (arguments.Has(flag)) return Error{fmt::format("{} does not go with --pods", flag)};
  }
  if (auto selector = Selector::Parse(options.selector); !selector.ok()) {
    return selector.error().In("--pods");
  }
  const Result<uint64_t> port = arguments.Number("--port", 0);
  if (!port.ok() || *port > UINT16_MAX) return Error{"--port takes a port number"};
  if (*port != 0) options.port = static_cast<uint16_t>(*port);
  const Result<uint64_t> parallel = arguments.Number("--parallel", options.parallel);
  if (!parallel.ok() || *parallel == 0) return Error{"--parallel takes a number above 0"};
  options.parallel = *parallel;
  const Result<Duration> interval = arguments.Time("--interval", options.interval);
  if (!interval.ok()) return interval.error();
  options.interval = *interval;
  return options;
}

class PodWait {
 public:
  PodWait(kube::BlockingConnection& cluster, const std::string& lease, const SurveyOptions& options,
          const ContentGoal& goal, Quorum quorum, bool show_progress)
      : cluster_(cluster),
        goal_(goal),
        quorum_(quorum),
        show_progress_(show_progress),
        lease_(*cluster.client(), cluster.client()->default_namespace(), lease,
               [this] { PassesLease(); }),
        survey_(cluster, options, goal, [this] { Assess(/*recounted=*/false); }) {}

  // Blocks.
  ExitCode Run(Duration timeout) {
    Timer deadline(cluster_.loop());
    deadline.Start(timeout, [this, timeout] {
      const std::optional<Error>& fault = survey_.pod_list().fault;
      End(ExitCode::kFailed, fmt::format("timed out after {}: {}", FormatDuration(timeout),
                                         fault ? fault->message : Progress()));
    });
    cluster_.loop().Run();
    return code_.value();
  }

  void Show(bool json) const {
    Json stragglers = Json::array();
    std::vector<std::vector<std::string>> rows;
    for (const auto& [uid, pod] : survey_.members()) {
      const PodReport report = pod.Standing();
      if (report.state == State::kHasIt || report.state == State::kExcluded) continue;
      stragglers.push_back({{"pod", pod.name}, {"node", pod.node}, {"reason", report.reason}});
      rows.push_back({pod.name, pod.node, report.reason});
    }
    if (json) {
      return PrintJson({{"ok", code_ == ExitCode::kOk},
                        {"reason", reason_},
                        {"pods", total()},
                        {"have", Count(State::kHasIt)},
                        {"stragglers", stragglers}});
    }
    if (!rows.empty()) {
      std::ranges::sort(rows);
      rows.insert(rows.begin(), {"POD", "NODE", "REASON"});
      PrintTable(rows);
    }
    std::fflush(stdout);
    if (code_ == ExitCode::kFailed) {
      Fail(Error{reason_});
    } else {
      fmt::print("{}\n", reason_);
    }
  }

 private:
  size_t Count(State state) const {
    return std::ranges::count_if(survey_.members(), [state](const auto& member) {
      return member.second.Standing().state == state;
    });
  }
  size_t total() const { return survey_.members().size() - Count(State::kExcluded); }
  std::string Progress() const {
    if (total() == 0) return "no pod that uses the source matches the selector";
    return fmt::format("{} of {} pods have it", Count(State::kHasIt), total());
  }

  // The Lease has the cause. Without the right to read it, the pods still know who halted.
  std::optional<std::string> HaltNotice() const {
    const Result<kube::Lease> lease = lease_.current();
    const Result<halt::Halts> halts = lease.ok() ? halt::ReadHalts(*lease) : lease.error();
    const halt::Halt* found =
        halts.ok() ? halt::FindHalt(*halts, goal_.source, goal_.digest) : nullptr;
    if (found != nullptr) return found->ToString();
    if (halts.ok()) return std::nullopt;  // A pod may not have heard yet that a halt was lifted.
    for (const auto& [uid, pod] : survey_.members()) {
      if (pod.report.state == State::kHalted) return pod.report.reason;
    }
    return std::nullopt;
  }

  // Whether the content is known not to be halted, or the Lease cannot tell.
  bool PassesLease() {
    const Result<kube::Lease> lease = lease_.current();
    if (!lease.ok() && lease.error().code == ErrorCode::kNotFound)
      return false;  // It is being read.
    const std::optional<std::string> halted = HaltNotice();
    if (halted) End(ExitCode::kFailed, "the content is " + *halted);
    return !halted;
  }

  // Only between rounds. `recounted` says that the pods have been listed since the last.
  void Assess(bool recounted) {
    if (code_) return;
    const kube::SyncState& pod_list = survey_.pod_list();
    if (pod_list.forbidden) return End(ExitCode::kFailed, pod_list.fault.value().message);
    // A list that may be out of date may lack any number of pods.
    if (!PassesLease() || pod_list.fault) return;
    const size_t have = Count(State::kHasIt);
    const size_t rejected = Count(State::kRejected);
    if (rejected > 0 && !quorum_.MetBy(total() - rejected, total())) {
      return End(ExitCode::kFailed, fmt::format("{} of {} pods have rejected, refused or undone it",
                                                rejected, total()));
    }
    if (!quorum_.MetBy(have + Count(State::kHeld), total())) return ShowProgress();
    if (!recounted) return survey_.Recount([this] { Assess(/*recounted=*/true); });
    if (quorum_.MetBy(have, total())) return End(ExitCode::kOk, Progress());
    End(ExitCode::kRestartNeeded, Progress() + ", and the rest need a restart");
  }

  void ShowProgress() {
    if (show_progress_ && !survey_.members().empty() &&
        std::exchange(reason_, Progress()) != Progress()) {
      fmt::print(stderr, "{}\n", reason_);
    }
  }

  void End(ExitCode code, std::string reason) {
    if (code_) return;
    code_ = code;
    reason_ = std::move(reason);
    cluster_.loop().Stop();
  }

  kube::BlockingConnection& cluster_;
  const ContentGoal& goal_;
  const Quorum quorum_;
  const bool show_progress_;
  std::optional<ExitCode> code_;
  std::string reason_;
  kube::WatchedLease lease_;
  Survey survey_;
};

}  // namespace

std::vector<Flag> PodWaitFlags() {
  return WithLeaseFlags(
      {{"--pods", "SELECTOR", "Wait for a fleet: the pods with these labels"},
       {"-c,--config", "FILE", "The fleet's agent file: wait for what its --source has now"},
       {"--min", "SHARE", "How many of them must have it: 99%, or a number (default 100%)"},
       {"--port", "PORT",
        "Of their metrics listeners (default: the one named hotconf or metrics, else 9533)"},
       {"--parallel", "N", "How many to ask at a time (default 32)"},
       {"--interval", "DURATION", "Between rounds of asking (default 1s)"}},
      rollout::kDefaultLease);
}

ExitCode WaitForPods(const Arguments& arguments, const std::vector<Feature>& features) {
  const Result<SurveyOptions> options = ReadSurveyOptions(arguments);
  if (!options.ok()) return Fail(options.error(), ExitCode::kUsage);
  const Result<Quorum> quorum = ReadQuorum(arguments.Text("--min", "100%"));
  if (!quorum.ok()) return Fail(quorum.error(), ExitCode::kUsage);
  const Result<Duration> timeout = arguments.Time("--timeout", std::chrono::hours(1));
  if (!timeout.ok()) return Fail(timeout.error(), ExitCode::kUsage);
  AgentFile file;
  if (arguments.Has("--config")) {
    Errors errors;
    file = LoadAgentFile(arguments.Text("--config"), features, errors);
    if (!errors.empty()) return Fail(errors);
  }
  file.kubernetes = ClusterOptions(arguments, file.kubernetes.value_or(kube::ClientOptions()));
  kube::BlockingConnection cluster;
  if (const auto opened = cluster.Open(*file.kubernetes); !opened.ok()) return Fail(opened.error());

  ContentGoal goal{.source = arguments.Text("--source"),
                   .digest = arguments.Text("--digest"),
                   .delivered = arguments.Has("--delivered")};
  PresentContent present;
  if (goal.digest.empty()) {
    if (const auto read = present.Read(file, cluster, goal); !read.ok()) return Fail(read.error());
  }
  PodWait wait(cluster, arguments.Text("--lease", file.engine.fleet.lease), *options, goal, *quorum,
               !arguments.json());
  const ExitCode code = wait.Run(*timeout);
  wait.Show(arguments.json());
  return code;
}

}  // namespace hotconf::fleet
