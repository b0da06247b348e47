// What a request asks, found from the request alone. Pure: any thread.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/roles/debugger/placement/placement.h"
#include "agent/roles/debugger/role/access.h"
#include "agent/roles/scheduling/subjects.h"
#include "base/core/result.h"
#include "base/http_server/exchange.h"
#include "base/http_server/message.h"

namespace hotconf::debugger {

inline constexpr std::string_view kPlacementsRoute = "/debug/placements/";
inline constexpr std::string_view kPodsRoute = "/debug/pods/";

enum class Topic { kPlacement, kPod };

struct Inquiry {
  // What its caller must be allowed.
  Right right() const;

  Topic topic = Topic::kPlacement;
  std::string ns;
  std::string name;
  // A POST brings its object; a GET has neither, and names a stored one.
  std::optional<placement::Placement> placement;
  std::optional<scheduling::Pod> pod;
  std::optional<std::string> proposed_policies;  // The text of an extender.yaml.
};

// An inquiry on its way to an answer.
struct Job {
  http::ExchangePtr exchange;
  Inquiry inquiry;
  std::shared_ptr<const void> slot;  // Counts it among the requests in progress while it lives.
};
using JobPtr = std::shared_ptr<const Job>;

// The refusal of a request whose head is enough to refuse it.
std::optional<http::Response> Screen(const http::Request& head, size_t body_limit);
// For a request that Screen() let through. Each error is the text of a 400.
Result<Inquiry> ReadInquiry(const http::Request& request);
// Words a refusal of the server's own.
http::Response RefuseFraming(int status, std::string_view reason, size_t body_limit);

// The errors are texts of a 400, as with ReadInquiry().
Result<placement::Placement> ParsePlacement(std::string_view json);

}  // namespace hotconf::debugger
