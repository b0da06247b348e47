#include "agent/engine/rollout/reporter.h"

#include <cstdlib>
#include <utility>

#include "base/core/hash.h"

namespace hotconf::rollout {
namespace {

constexpr Duration kMoment = std::chrono::milliseconds(200);

std::optional<kube::PodReference> OwnPod() {
  const char* name = std::getenv("POD_NAME");
  const char* uid = std::getenv("POD_UID");
  if (name == nullptr || uid == nullptr) return std::nullopt;
  return kube::PodReference{name, uid};
}

std::string ReportName(const std::string& label, const std::string& node,
                       const std::optional<kube::PodReference>& pod) {
  return label + "-" + Sha256(node + "/" + (pod ? pod->uid : "")).substr(0, 16);
}

}  // namespace

void Reporter::AddRights(const std::string& shared_lease, kube::Rights& rights) {
  kube::LeaseClient::AddRights(rights.default_namespace(), kube::kAnyName, rights);
  rights.confinement().lease_stems.insert(ReportLabelValue(shared_lease));
}

Reporter::Reporter(kube::Client& client, const std::string& shared_lease, const std::string& node,
                   std::function<void()> changed)
    : label_(ReportLabelValue(shared_lease)),
      pod_(OwnPod()),
      changed_(std::move(changed)),
      wanted_{node, pod_ ? pod_->name : ""},
      backoff_(client.options().retry_delay, client.options().max_retry_delay),
      timer_(client.loop()),
      client_(client, client.default_namespace(), ReportName(label_, node, pod_)) {}

void Reporter::Tell(std::vector<SourceReport> sources) {
  wanted_.sources = std::move(sources);
  if (!writing_ && !timer_.active() && IsNews(wanted_, written_)) {
    timer_.Start(kMoment, [this] { Write(); });
  }
}

void Reporter::Write() {
  writing_ = true;
  const auto mutate = [this, report = wanted_](kube::Lease& lease) {
    const std::optional<Report> stored = ReadReport(lease);
    if (stored && !IsNews(report, *stored)) return false;
    WriteReport(lease, report);
    lease.labels[std::string(kReportLabel)] = label_;
    lease.owner = pod_;
    lease.renew_time = WallNow();
    return true;
  };
  client_.Update(mutate, [this, report = wanted_](const Result<kube::Lease>& stored) {
    writing_ = false;
    if (stored.ok()) {
      fault_.reset();
      backoff_.Reset();
      written_ = report;
      Tell(wanted_.sources);
    } else {
      fault_ = Error{"cannot be written, which takes `get`, `create` and `update` on leases: " +
                         stored.error().message,
                     stored.error().code, "this agent's report"};
      timer_.Start(backoff_.Next(), [this] { Write(); });
    }
    changed_();
  });
}

}  // namespace hotconf::rollout
