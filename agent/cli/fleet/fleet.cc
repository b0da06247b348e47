#include "agent/cli/fleet/fleet.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>
#include <utility>

#include "agent/cli/gather/gather.h"
#include "agent/role/lease_flags.h"
#include "base/core/text.h"

namespace hotconf::fleet {
namespace {

using rollout::SourceKey;
using Basis = SourceRollout::Basis;

// As its agents would work it out.
Result<std::string> CurrentDigest(AgentFile file, const SourceSpec& source) {
  file.engine.sources = {source};
  Errors errors;
  Loans loans;
  const std::vector<SourceContent> contents = Gather(file, file.RulesFor({}), {}, loans, errors);
  if (!errors.empty()) return errors.front();
  return contents.front().rollout_digest;
}

// Halts and promotions know a source only by its name.
std::vector<std::string> NamesWithoutPlace(const kube::Lease& lease, const halt::Halts& halts) {
  std::vector<std::string> names;
  for (const halt::Halt& halt : halts) names.push_back(halt.subject);
  for (const auto& [name, digest] : rollout::ReadPromotions(lease)) names.push_back(name);
  return names;
}

// Among those with that stamp, unless it is empty. Null if there is none.
const rollout::SourceReport* LatestSeen(const std::vector<AgentReport>& agents,
                                        const std::string& stamp) {
  const rollout::SourceReport* latest = nullptr;
  for (const AgentReport& agent : agents) {
    const rollout::SourceReport& report = agent.of_source;
    if (!stamp.empty() && report.provenance.stamp != stamp) continue;
    if (latest == nullptr || report.seen > latest->seen) latest = &report;
  }
  return latest;
}

}  // namespace

std::optional<bool> SourceRollout::Binds(const halt::Halt& halt) const {
  const auto has_it = [&](const AgentReport& one) { return one.of_source.in_force == halt.digest; };
  if (halt.digest == newest || std::ranges::any_of(agents, has_it)) return true;
  const bool followed = !key.place.empty();  // Some agent has left a record of the source.
  const rollout::GoodContent* good = lease.LastGood();
  const bool replaced = !newest.empty() || (good != nullptr && good->since > halt.time);
  return replaced || !followed ? std::optional(false) : std::nullopt;
}

std::vector<std::string> SourceRollout::Digests() const {
  std::vector<std::string> digests = {newest};
  for (const AgentReport& agent : agents) {
    digests.insert(digests.end(), {agent.of_source.digest, agent.of_source.in_force});
  }
  for (const rollout::Trial& trial : lease.trials) digests.push_back(trial.digest);
  for (const rollout::GoodContent& good : lease.good) digests.push_back(good.digest);
  for (const halt::Halt& halt : lease.halts) digests.push_back(halt.digest);
  std::erase(digests, "");
  return digests;
}

Errors Fleet::Open(const Arguments& arguments, const std::vector<Feature>& features) {
  AgentFile file;
  Errors errors;
  if (arguments.Has("--config")) file = LoadAgentFile(arguments.Text("--config"), features, errors);
  if (!errors.empty()) return errors;
  file.kubernetes = ClusterOptions(arguments, file.kubernetes.value_or(kube::ClientOptions()));
  lease_ = arguments.Text("--lease", file.engine.fleet.lease);
  source_ = arguments.Text("--source");
  digest_given_ = arguments.Has("--digest");
  halts_kept_ = file.engine.fleet.halts_kept;
  if (const auto opened = cluster_.Open(*file.kubernetes); !opened.ok()) return {opened.error()};
  if (!arguments.Has("--config")) return {};

  std::vector<Paced>& paced = from_file_.emplace();
  for (const SourceSpec& spec : file.engine.sources) {
    if (!spec.rollout || (!source_.empty() && spec.name() != source_)) continue;
    // With --digest, an emergency stop does not depend on reading the source.
    const Result<std::string> digest = CurrentDigest(file, spec);
    if (!digest.ok() && !digest_given_) return {digest.error()};
    paced.push_back({{spec.name(), spec.Describe()}, digest.ok() ? *digest : ""});
  }
  if (!paced.empty()) return {};
  return {{"the agent file has no source with a rollout" +
           (source_.empty() ? "" : " that is named " + source_)}};
}

Result<FleetState> Fleet::Read(bool mending) {
  Result<kube::Lease> lease = cluster_.UpdateLease(lease_, [](kube::Lease&) { return false; });
  if (!lease.ok()) return lease.error();
  if (mending) rollout::RemoveDamagedRecords(*lease);
  const Result<halt::Halts> halts = halt::ReadHalts(*lease);
  if (!halts.ok()) return halts.error();
  const Result<std::vector<rollout::Report>> reports = ListReports();
  if (!reports.ok()) return reports.error();

  std::map<SourceKey, SourceRollout> sources;
  for (const Paced& paced : from_file_.value_or(std::vector<Paced>()))
    sources[paced.key].newest = paced.digest;
  const auto is_wanted = [&](const SourceKey& key) {
    return from_file_ ? sources.contains(key) : source_.empty() || key.name == source_;
  };
  for (const SourceKey& key : rollout::SourcesIn(*lease)) {
    if (is_wanted(key)) sources.try_emplace(key);
  }
  for (const rollout::Report& report : *reports) {
    for (const rollout::SourceReport& one : report.sources) {
      if (is_wanted(one.source))
        sources[one.source].agents.push_back({report.node, report.pod, one});
    }
  }
  for (const std::string& name : NamesWithoutPlace(*lease, *halts)) {
    const auto placed = sources.lower_bound({name, ""});
    if (is_wanted({name, ""}) && (placed == sources.end() || placed->first.name != name))
      sources.try_emplace({name, ""});
  }

  FleetState state{*lease};
  for (auto& [key, source] : sources) {
    Result<rollout::LeaseState> stored = rollout::ReadLeaseState(*lease, key);
    if (!stored.ok()) return stored.error();
    source.key = key;
    source.lease = *std::move(stored);
    if (source.newest.empty()) FindNewest(source);
    std::ranges::stable_sort(source.agents, {}, &AgentReport::node);
    state.sources.push_back(std::move(source));
  }
  return state;
}

Result<FleetState> Fleet::ReadCaughtUp(bool mending) {
  constexpr int kLooks = 25;
  constexpr int kLooksForAgents = 10;  // Fewer, since there may well be none.
  for (int look = 1;; ++look) {
    Result<FleetState> state = Read(mending);
    if (!state.ok() || look == kLooks || !may_list_reports_) return state;
    const auto is_behind = [look](const SourceRollout& source) {
      return source.basis == Basis::kUnreported ||
             (source.agents.empty() && !source.key.place.empty() && look < kLooksForAgents);
    };
    if (std::ranges::none_of(state->sources, is_behind)) return state;
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
}

Result<void> Fleet::AwaitReports() {
  const Result<FleetState> state = ReadCaughtUp(/*mending=*/true);
  if (!state.ok()) return state.error();
  if (state->sources.size() != 1) return {};
  const SourceRollout& source = state->sources.front();
  if (source.basis == Basis::kSource || source.agents.empty()) return {};
  if (source.basis == Basis::kUnreported) {
    return Error{"has content that no agent has reported; give the agent file with -c"}.In(
        source.key.name);
  }
  PrintWarnings(
      {Error{"cannot be read from here, so this goes by what its agents have seen; only "
             "-c is sure of a recent edit"}
           .In(source.key.name)});
  std::this_thread::sleep_for(std::chrono::seconds(1));
  return {};
}

void Fleet::FindNewest(SourceRollout& source) {
  const rollout::SourceReport* latest = LatestSeen(source.agents, "");
  const bool traceable = latest != nullptr && !latest->provenance.stamp.empty() && !digest_given_;
  const std::string stamp = traceable ? StampNow(latest->provenance.place) : "";
  if (!stamp.empty()) latest = LatestSeen(source.agents, stamp);
  source.newest = latest != nullptr ? latest->digest : "";
  source.basis = stamp.empty()       ? Basis::kReports
                 : latest != nullptr ? Basis::kSource
                                     : Basis::kUnreported;
}

std::string Fleet::StampNow(const kube::ObjectSourceOptions& place) {
  const std::unique_ptr<Source> source = kube::OpenObjectSource(*cluster_.client(), place, [] {});
  source->Refresh([this] { cluster_.loop().Stop(); });
  cluster_.loop().Run();
  const SourceState& state = source->state();
  return state.fault || state.missing ? "" : rollout::StampOf(state.objects);
}

Result<rollout::LeaseState> Fleet::Edit(
    const SourceKey& source, bool mending,
    const std::function<Result<void>(rollout::LeaseState&)>& edit) {
  Result<void> edited;
  const Result<kube::Lease> stored = cluster_.UpdateLease(lease_, [&](kube::Lease& lease) {
    const kube::Lease before = lease;
    if (mending) rollout::RemoveDamagedRecords(lease);
    Result<rollout::LeaseState> state = rollout::ReadLeaseState(lease, source);
    edited = state.ok() ? edit(*state) : state.error();
    if (!edited.ok()) return false;
    // Without their agent file, a longer record is the only sign that the agents keep more.
    rollout::WriteLeaseState(lease, source, *state,
                             std::max(halts_kept_, halt::ReadHalts(lease)->size()));
    return lease != before;
  });
  if (!stored.ok()) return stored.error();
  return edited.ok() ? rollout::ReadLeaseState(*stored, source) : edited.error();
}

std::string Fleet::lease_name() { return cluster_.client()->default_namespace() + "/" + lease_; }

// Who may not list Leases still sees the shared one, and can still halt.
Result<std::vector<rollout::Report>> Fleet::ListReports() {
  kube::Client& client = *cluster_.client();
  const std::string selector =
      std::string(rollout::kReportLabel) + "=" + rollout::ReportLabelValue(lease_);
  Result<kube::ApiResponse> answer = Error{};
  const net::Call call = client.Send({.path = kube::LeasesPath(client.default_namespace()) +
                                              "?labelSelector=" + UrlEncode(selector)},
                                     [&](Result<kube::ApiResponse> response) {
                                       answer = std::move(response);
                                       cluster_.loop().Stop();
                                     });
  cluster_.loop().Run();
  std::vector<rollout::Report> reports;
  if (answer.ok() && answer->status == 403) {
    if (std::exchange(may_list_reports_, false))
      PrintWarnings({{"the agents' reports are left out, as they take `list` on leases"}});
    return reports;
  }
  if (const std::optional<Error> failure = kube::FailureOf(answer)) return *failure;
  kube::JsonParser parser;
  const Result<kube::JsonView> list = parser.Parse(answer->body);
  if (!list.ok()) return list.error();
  for (const kube::JsonView& item : (*list)["items"].Items()) {
    if (auto report = rollout::ReadReport(kube::DecodeLease(item)))
      reports.push_back(*std::move(report));
  }
  return reports;
}

}  // namespace hotconf::fleet
