#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <vector>

#include "agent/roles/static_pods/role/node_state.h"
#include "agent/roles/static_pods/role/probe_call.h"

namespace hotconf::staticpods {

// Makes every probe of every component at once. Loop thread only. Destroying it cancels it.
class ProbeRound {
 public:
  // Called once, never inside the constructor, and may destroy the round.
  using Done = std::function<void(ProbeResults)>;

  ProbeRound(Loop& loop, net::HttpClient& http, const std::vector<ComponentStatus>& components,
             Duration timeout, Done done);

 private:
  void Finish();

  Done done_;
  ProbeResults results_;
  size_t answers_ = 0;
  std::list<ProbeCall> calls_;
  Timer no_probes_;
};

}  // namespace hotconf::staticpods
