#pragma once

#include <functional>
#include <memory>

#include "agent/roles/static_pods/role/probe.h"
#include "base/core/files.h"
#include "base/http_client/http_client.h"
#include "base/loop/fd_watch.h"
#include "base/loop/timer.h"

namespace hotconf::staticpods {

struct ProbeAnswer {
  bool answered = false;
  int status = 0;  // Of an HTTP answer.

  bool passed() const { return answered && status < 400; }
};

// Makes one probe, as the kubelet would. Loop thread only. Destroying it cancels it.
class ProbeCall {
 public:
  // Called once, never inside the constructor, and may destroy the call.
  using Done = std::function<void(ProbeAnswer)>;

  ProbeCall(Loop& loop, net::HttpClient& http, const Probe& probe, Duration timeout, Done done);

 private:
  void Get(net::HttpClient& http, const Probe& probe, Duration timeout);
  // Returns whether the connection is under way.
  bool Connect(Loop& loop, const Probe& probe);
  void Finish(ProbeAnswer answer);

  Done done_;
  net::Call request_;
  UniqueFd socket_;
  std::unique_ptr<FdWatch> watch_;
  Timer deadline_;
};

}  // namespace hotconf::staticpods
