#include "agent/roles/static_pods/role/health_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/document/scalars.h"

namespace hotconf::staticpods {

HealthWatch::HealthWatch(Loop& loop, net::HttpClient& http, Worker& worker, const Timing& timing,
                         Expectation expected, Done done)
    : loop_(loop),
      http_(http),
      worker_(worker),
      timing_(timing),
      expected_(std::move(expected)),
      done_(std::move(done)),
      window_{Clock::now(), expected_.replaced ? timing.timeout : Duration::max(), timing.hold,
              /*forgiving=*/true},
      timer_(loop) {
  if (expected_.probes.empty()) {
    timer_.Start(timing_.hold, [this] { Finish({}); });
  } else {
    StartRound();
  }
}

// The sockets are read first: if the old one is gone by now, the answers that follow are not its.
void HealthWatch::StartRound() {
  worker_.Submit([probes = expected_.probes] { return FindListeners(probes); },
                 lifetime_.Guard([this](Listeners found) {
                   if (found != listeners_) window_.healthy_since.reset();
                   listeners_ = std::move(found);
                   Ask(0);
                 }));
}

void HealthWatch::Ask(size_t index) {
  call_ =
      std::make_unique<ProbeCall>(loop_, http_, expected_.probes[index], timing_.probe_timeout,
                                  [this, index](ProbeAnswer answer) { OnAnswer(index, answer); });
}

void HealthWatch::OnAnswer(size_t index, ProbeAnswer answer) {
  const std::string& name = expected_.probes[index].name;
  if (!answer.answered) {
    seen_silent_ = true;
    return EndRound(fmt::format("its {} got no answer", name));
  }
  if (!Restarted()) return EndRound("the old process is still answering; is the kubelet running?");
  if (!answer.passed()) {
    return EndRound(fmt::format("its {} got status {}", name, answer.status));
  }
  index + 1 < expected_.probes.size() ? Ask(index + 1) : EndRound("");
}

bool HealthWatch::Restarted() const {
  if (!expected_.replaced) return true;
  // Where no socket can be seen, a gap in the answers is the only sign.
  if (listeners_.empty()) return seen_silent_;
  return std::ranges::none_of(
      listeners_, [this](uint64_t inode) { return expected_.replaced->contains(inode); });
}

void HealthWatch::EndRound(const std::string& fault) {
  const Clock::time_point now = Clock::now();
  const bool only_just =
      fault.empty() && !window_.healthy_since && now - window_.began > window_.timeout;
  const HealthWindow::Result result = window_.Observe(fault.empty() && !only_just, now);
  if (result == HealthWindow::Result::kPassed) return Finish({});
  if (result == HealthWindow::Result::kFailed) {
    return Finish(Error{fmt::format("not restarted and healthy within {}: {}",
                                    FormatDuration(timing_.timeout),
                                    only_just ? "it had only just come up" : fault)});
  }
  timer_.Start(timing_.interval, [this] { StartRound(); });
}

void HealthWatch::Finish(Result<void> outcome) {
  std::exchange(done_, nullptr)(std::move(outcome));
}

}  // namespace hotconf::staticpods
