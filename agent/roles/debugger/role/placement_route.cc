#include <fmt/core.h>

#include "agent/roles/debugger/placement/evaluate.h"
#include "agent/roles/debugger/role/hub_cache.h"
#include "agent/roles/debugger/role/replies.h"
#include "agent/roles/debugger/role/route.h"
#include "base/core/text.h"

namespace hotconf::debugger {
namespace {

// All that the worker needs, taken from the caches at one moment.
struct PlacementCase {
  http::Response Explain(const placement::Placement& subject) const {
    if (subject.spec_bytes * hub.clusters.size() > byte_limit) return TooCostlyReply(byte_limit);
    Result<placement::Explanation> explanation = placement::Evaluate(subject, hub, WallNow());
    if (!explanation.ok()) return ErrorReply(500, explanation.error().message);
    if (stale) explanation->warnings.push_back({"hotconf's copy of the hub may be out of date"});
    return http::JsonResponse(200, ToReply(subject, *explanation));
  }

  http::Response ExplainStored(const std::string& json) const {
    const Result<placement::Placement> stored = ParsePlacement(json);
    return stored.ok() ? Explain(*stored) : ErrorReply(400, stored.error().message);
  }

  placement::Hub hub;
  bool stale;
  size_t byte_limit;
};

class PlacementRoute : public Route {
 public:
  explicit PlacementRoute(const RouteContext& context)
      : context_(context), hub_(*context.host.kube, [this] { OnHubChange(); }) {}

  void Answer(const JobPtr& job) override {
    const auto inputs = std::make_shared<const PlacementCase>(PlacementCase{
        hub_.Current(), !hub_.state().faults.empty(), context_.options.explanation_bytes});
    const Inquiry& inquiry = job->inquiry;
    if (inquiry.placement) {
      context_.ReplyFromWorker(
          job, [inputs, &posted = *inquiry.placement] { return inputs->Explain(posted); });
    } else if (const auto stored = hub_.FindPlacement(inquiry.ns, inquiry.name)) {
      context_.ReplyFromWorker(job,
                               [inputs, json = *stored] { return inputs->ExplainStored(json); });
    } else {
      job->exchange->Reply(ErrorReply(404, fmt::format("placement '{}' not found", inquiry.name)));
    }
  }

  RoleHealth health() const override {
    RoleHealth health{.problems = hub_.state().faults};
    if (!settled_) health.waiting_for = hub_.state().waiting_for;
    return health;
  }

  std::string unavailable() const override {
    const std::vector<std::string> missing = hub_.state().missing;
    if (missing.empty()) return "";
    return "the custom resources of Open Cluster Management are not installed: this cluster has "
           "no " +
           Join(missing, ", ");
  }

  std::vector<std::string> waiting_for() const override { return hub_.state().waiting_for; }

 private:
  // A busy hub changes many times a second, and its state hardly ever.
  void OnHubChange() {
    HubCache::State state = hub_.state();
    if (state.waiting_for.empty()) settled_ = true;
    if (state == reported_) return;
    reported_ = std::move(state);
    context_.host.changed();
  }

  RouteContext context_;
  // Definitions that are installed later must not make a ready agent unready.
  bool settled_ = false;
  HubCache::State reported_;
  HubCache hub_;
};

}  // namespace

std::unique_ptr<Route> MakePlacementRoute(const RouteContext& context) {
  return std::make_unique<PlacementRoute>(context);
}

}  // namespace hotconf::debugger
