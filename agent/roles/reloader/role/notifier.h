#pragma once

#include <deque>
#include <string_view>

#include "agent/roles/reloader/role/options.h"
#include "base/core/log.h"
#include "base/http_client/http_client.h"
#include "base/loop/timer.h"

namespace hotconf::reloader {

// Posts alerts and webhook calls, in order, with a few attempts each. No part of a URL is logged:
// a chat's has its secret in the path. Loop thread only.
class Notifier {
 public:
  Notifier(Loop& loop, net::HttpClient& http, Logger logger);

  void Alert(const Alerts& alerts, std::string_view text);
  void CallWebhook(const std::string& url);
  bool idle() const { return queue_.empty(); }

 private:
  void Add(net::Request request);
  void Send(int attempt);

  net::HttpClient& http_;
  Logger logger_;
  std::deque<net::Request> queue_;
  Timer retry_;
  net::Call call_;
};

}  // namespace hotconf::reloader
