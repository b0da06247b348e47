#include "agent/roles/static_pods/role/health_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/document/scalars.h"

namespace hotconf::staticpods {

HealthWatch::HealthWatch(Loop& loop, net::HttpClient& http, Worker& worker, const Timing& timing,
                         Expectation expected, Done done)
    : http_(http),
      worker_(worker),
      timing_(timing),
      expected_(std::move(expected)),
      done_(std::move(done)),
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
                   if (found != listeners_) healthy_since_.reset();
                   listeners_ = std::move(found);
                   Ask(0);
                 }));
}

void HealthWatch::Ask(size_t index) {
  const Probe& probe = expected_.probes[index];
  net::Request request{.url = probe.url,
                       .headers = probe.headers,
                       .timeout = timing_.probe_timeout,
                       .tls = {.insecure = true}};  // As the kubelet does.
  request.direct = true;
  // A kept connection could lead to a process that no longer listens.
  request.headers.emplace_back("Connection", "close");
  call_ = http_.Send(std::move(request), [this, index](const Result<net::Response>& answer) {
    OnAnswer(index, answer);
  });
}

void HealthWatch::OnAnswer(size_t index, const Result<net::Response>& answer) {
  const std::string& name = expected_.probes[index].name;
  if (!answer.ok()) {
    seen_silent_ = true;
    return EndRound(fmt::format("its {} got no answer", name));
  }
  if (!Restarted()) return EndRound("the old process is still answering; is the kubelet running?");
  if (answer->status >= 400) {
    return EndRound(fmt::format("its {} got status {}", name, answer->status));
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
  const bool late = expected_.replaced && now - started_ > timing_.timeout;
  if (!fault.empty()) healthy_since_.reset();
  if (late && !healthy_since_) {
    return Finish(Error{fmt::format("not restarted and healthy within {}: {}",
                                    FormatDuration(timing_.timeout),
                                    fault.empty() ? "it had only just come up" : fault)});
  }
  if (fault.empty() && !healthy_since_) healthy_since_ = now;
  if (healthy_since_ && now - *healthy_since_ >= timing_.hold) return Finish({});
  timer_.Start(timing_.interval, [this] { StartRound(); });
}

void HealthWatch::Finish(Result<void> outcome) {
  std::exchange(done_, nullptr)(std::move(outcome));
}

}  // namespace hotconf::staticpods
