#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "agent/role/role.h"
#include "agent/roles/debugger/role/inquiry.h"
#include "agent/roles/debugger/role/options.h"
#include "base/loop/worker.h"

namespace hotconf::debugger {

// Explains one kind of object, from caches of its own. Control loop only.
class Route {
 public:
  virtual ~Route() = default;

  // The caller has the right, and the route is available and waits for nothing. Replies now or
  // later.
  virtual void Answer(const JobPtr& job) = 0;

  virtual void OnSnapshot(const SnapshotPtr& /*snapshot*/) {}
  virtual RoleHealth health() const = 0;
  // Why it cannot explain anything in this cluster, which is no fault. Empty if it can.
  virtual std::string unavailable() const = 0;
  // What must come before it can answer.
  virtual std::vector<std::string> waiting_for() const = 0;
};

// What the role lends to a route. All of it outlives the route.
struct RouteContext {
  // Replies with `explain()`, run on the worker, unless the caller has left by then.
  template <typename Explain>
  void ReplyFromWorker(const JobPtr& job, Explain explain) const {
    worker.Submit([job, run = std::move(
                            explain)] { return job->exchange->gone() ? http::Response{} : run(); },
                  [job](http::Response response) { job->exchange->Reply(std::move(response)); });
  }

  const Host& host;
  const Options& options;
  Worker& worker;
};

std::unique_ptr<Route> MakePlacementRoute(const RouteContext& context);
std::unique_ptr<Route> MakePodRoute(const RouteContext& context);
// `alone`: there is no extender, whose settings and rights for the view of the cluster would hold.
void AddPodRouteRights(bool alone, kube::Rights& rights);

}  // namespace hotconf::debugger
