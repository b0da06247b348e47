// `hotconf reloader` as a process: its loop, its signals, its probes and its Lease.
#pragma once

#include <optional>

#include "agent/role/command.h"
#include "agent/roles/reloader/role/options.h"
#include "base/http_server/address.h"
#include "base/kube/election.h"
#include "base/loop/log_stream.h"

namespace hotconf::reloader {

struct ProcessOptions {
  RoleOptions role;  // An empty namespace, here and below, is the kubeconfig's or the pod's.
  std::optional<kube::Election::Terms> election;
  http::Address listen;
};

// Runs until SIGTERM or SIGINT, or until it turns out that it cannot start.
ExitCode RunProcess(LogStream& stream, const ProcessOptions& options);

}  // namespace hotconf::reloader
