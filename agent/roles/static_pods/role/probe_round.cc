#include "agent/roles/static_pods/role/probe_round.h"

#include <string>
#include <utility>

namespace hotconf::staticpods {

ProbeRound::ProbeRound(Loop& loop, net::HttpClient& http,
                       const std::vector<ComponentStatus>& components, Duration timeout, Done done)
    : done_(std::move(done)), no_probes_(loop) {
  for (const ComponentStatus& status : components) {
    for (const Probe& probe : status.probes) {
      results_[status.component] = true;
      calls_.emplace_back(loop, http, probe, timeout,
                          [this, component = status.component](ProbeAnswer answer) {
                            if (!answer.passed()) results_[component] = false;
                            if (++answers_ == calls_.size()) Finish();
                          });
    }
  }
  if (calls_.empty()) no_probes_.Start({}, [this] { Finish(); });
}

void ProbeRound::Finish() { std::exchange(done_, nullptr)(std::move(results_)); }

}  // namespace hotconf::staticpods
