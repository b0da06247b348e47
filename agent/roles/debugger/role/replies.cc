#include "agent/roles/debugger/role/replies.h"

#include <fmt/core.h>

#include "base/core/json.h"

namespace hotconf::debugger {

Json ErrorBody(std::string_view message) { return {{"error", message}}; }

http::Response ErrorReply(int status, std::string_view message) {
  return http::JsonResponse(status, DumpJson(ErrorBody(message)));
}

http::Response TooCostlyReply(size_t limit) {
  return ErrorReply(
      400, fmt::format("explaining so many rules could take more than the limit of {} "
                       "bytes; if that is intended, raise debugger.limits.explanationBytes",
                       limit));
}

}  // namespace hotconf::debugger
