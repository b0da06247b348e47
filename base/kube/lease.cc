#include "base/kube/lease.h"

#include <utility>

#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::kube {
namespace {

// Each conflict means that another writer succeeded, so few are needed to learn the outcome.
constexpr int kMaxLeaseConflicts = 5;

Result<Lease> LeaseInAnswer(const Result<ApiResponse>& answer) {
  if (const auto failure = FailureOf(answer)) return *failure;
  JsonParser parser;
  const Result<JsonView> object = parser.Parse(answer->body);
  if (!object.ok() || (*object)["kind"].Text() != "Lease") {
    return Error{"the API server sent something other than a Lease", ErrorCode::kUnavailable};
  }
  return DecodeLease(*object);
}

Json MicroTime(const std::optional<WallTime>& time) {
  return time ? Json(FormatTime(*time, 6)) : Json();
}

// `stored` keeps the version, which makes the write conditional, and the fields of other writers.
std::string EncodeLease(const Lease& lease, const std::string& name, std::string_view stored) {
  Result<Json> parsed = ParseJson(stored);
  Json json = parsed.ok() ? *std::move(parsed) : Json::object();
  json["apiVersion"] = "coordination.k8s.io/v1";
  json["kind"] = "Lease";
  json["metadata"]["name"] = name;
  json["metadata"]["labels"] = lease.labels;
  json["metadata"]["annotations"] = lease.annotations;
  if (const std::optional<PodReference>& pod = lease.owner) {
    json["metadata"]["ownerReferences"] = {
        {{"apiVersion", "v1"}, {"kind", "Pod"}, {"name", pod->name}, {"uid", pod->uid}}};
  }
  Json& spec = json["spec"];
  spec["holderIdentity"] = lease.holder;
  spec["leaseDurationSeconds"] = lease.duration.count() > 0 ? Json(lease.duration.count()) : Json();
  spec["acquireTime"] = MicroTime(lease.acquire_time);
  spec["renewTime"] = MicroTime(lease.renew_time);
  spec["leaseTransitions"] = lease.transitions;
  return DumpJson(json);
}

std::optional<PodReference> OwningPod(JsonView metadata) {
  const auto owners = metadata["ownerReferences"].Items();
  if (owners.size() != 1 || owners.front()["kind"].Text() != "Pod") return std::nullopt;
  return PodReference{std::string(owners.front()["name"].Text()),
                      std::string(owners.front()["uid"].Text())};
}

}  // namespace

Lease DecodeLease(JsonView object) {
  const JsonView metadata = object["metadata"];
  const JsonView spec = object["spec"];
  return {.version = std::string(metadata["resourceVersion"].Text()),
          .uid = std::string(metadata["uid"].Text()),
          .holder = std::string(spec["holderIdentity"].Text()),
          .duration = std::chrono::seconds(spec["leaseDurationSeconds"].Int()),
          .acquire_time = ParseTime(spec["acquireTime"].Text()),
          .renew_time = ParseTime(spec["renewTime"].Text()),
          .transitions = spec["leaseTransitions"].Int(),
          .labels = metadata["labels"].TextMap(),
          .annotations = metadata["annotations"].TextMap(),
          .owner = OwningPod(metadata)};
}

std::string LeasesPath(std::string_view ns) {
  return "/apis/coordination.k8s.io/v1/namespaces/" + UrlEncode(ns) + "/leases";
}

void LeaseClient::AddRights(const std::string& ns, const std::string& name, Rights& rights) {
  rights.Add({"get", "update"}, LeasesPath(ns) + "/" + name);
  rights.Add({"create"}, LeasesPath(ns));
  if (ns == rights.default_namespace() && name != kAnyName)
    rights.confinement().leases.insert(name);
}

LeaseClient::LeaseClient(Client& client, std::string ns, std::string name)
    : client_(client), ns_(std::move(ns)), name_(std::move(name)) {}

void LeaseClient::Update(Mutate mutate, Done done) { Read({std::move(mutate), std::move(done)}); }

void LeaseClient::Read(Attempt attempt) {
  auto on_answer = [this, current = std::move(attempt)](const Result<ApiResponse>& answer) {
    const bool absent = answer.ok() && answer->status == 404;
    const Result<Lease> stored = absent ? Lease{} : LeaseInAnswer(answer);
    if (!stored.ok()) return current.done(stored);
    Lease wanted = *stored;
    if (!current.mutate(wanted)) return current.done(stored);
    Write(current, !absent, EncodeLease(wanted, name_, absent ? "{}" : answer->body));
  };
  call_ = client_.Send({.path = LeasesPath(ns_) + "/" + UrlEncode(name_)}, std::move(on_answer));
}

void LeaseClient::Write(Attempt attempt, bool exists, std::string body) {
  auto on_answer = [this, current = std::move(attempt)](const Result<ApiResponse>& answer) mutable {
    const bool conflict = answer.ok() && answer->status == 409;
    if (conflict && ++current.conflicts < kMaxLeaseConflicts) return Read(std::move(current));
    current.done(LeaseInAnswer(answer));
  };
  call_ = client_.Send({.method = exists ? "PUT" : "POST",
                        .path = LeasesPath(ns_) + (exists ? "/" + UrlEncode(name_) : ""),
                        .body = std::move(body)},
                       std::move(on_answer));
}

}  // namespace hotconf::kube
