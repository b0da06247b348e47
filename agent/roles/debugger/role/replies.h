#pragma once

#include <string_view>

#include "base/core/json_fwd.h"
#include "base/http_server/message.h"

namespace hotconf::debugger {

// {"error": message}
Json ErrorBody(std::string_view message);
http::Response ErrorReply(int status, std::string_view message);
// A 400 for rules whose explanation could be larger than `limit`.
http::Response TooCostlyReply(size_t limit);

}  // namespace hotconf::debugger
