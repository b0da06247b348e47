// Who may ask: the API server is asked who holds a token, and then what that user may do.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "agent/roles/debugger/role/options.h"
#include "base/core/json_fwd.h"
#include "base/core/lifetime.h"
#include "base/core/log.h"
#include "base/http_server/message.h"
#include "base/kube/client.h"
#include "base/kube/rights.h"

namespace hotconf::debugger {

// A right, as RBAC knows it. The views are of literals.
struct Right {
  std::string_view verb;
  std::string_view group;
  std::string_view version;
  std::string_view resource;
  std::string ns;
};

// Control loop only. No verdict is cached, so a right that is revoked ends with the next request.
class AccessReviewer {
 public:
  // Gets the refusal to send, or nothing if the caller has the right.
  using Done = std::function<void(std::optional<http::Response>)>;

  static void AddRights(kube::Rights& rights);

  // All must outlive the reviewer.
  AccessReviewer(kube::Client& client, const Options& options, Logger logger)
      : client_(client), options_(options), logger_(logger) {}

  // May call `done` at once, and never calls it once the reviewer is gone.
  void Review(const http::Request& request, Right right, const Done& done);

 private:
  void Authorize(const Json& user, Right right, const Done& done);
  // Creates a review and passes on its status. If that fails, `done` gets a 500 instead.
  void Ask(std::string_view group, std::string_view kind, const Json& spec, const Done& done,
           std::function<void(const Json& status)> then);

  kube::Client& client_;
  const Options& options_;
  Logger logger_;
  std::string last_failure_;  // So that one fault is logged once, however many callers meet it.
  Lifetime lifetime_;
};

}  // namespace hotconf::debugger
