// The bodies that the scheduler gets. Any thread.
#pragma once

#include <span>
#include <string_view>

#include "agent/roles/extender/request.h"
#include "agent/roles/extender/verdicts.h"
#include "agent/roles/scheduling/evaluation.h"
#include "base/http_server/message.h"

namespace hotconf::extender {

// In the form of the request. Whole Nodes are slices of the request's body, not copies.
http::Response FilterReply(const NodesRequest& request, const Verdicts& verdicts);
// In the order of the request, without the nodes that have no score.
http::Response PrioritizeReply(const NodesRequest& request,
                               std::span<const scheduling::Score> scores);
// Keeps the victims of the nodes that pass.
http::Response PreemptReply(const PreemptRequest& request, const Verdicts& verdicts);
// {"Error": message}. With status 200 and no message, it is the success of bind.
http::Response ErrorReply(int status, std::string_view message);

}  // namespace hotconf::extender
