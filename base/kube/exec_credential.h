// The client.authentication.k8s.io protocol between a client and a credential plugin.
#pragma once

#include <optional>
#include <string>

#include "base/core/result.h"
#include "base/core/time.h"
#include "base/kube/access.h"
#include "base/process/process.h"

namespace hotconf::kube {

struct ExecCredential {
  std::string token;
  std::string certificate;
  std::string key;
  std::optional<WallTime> expires;
};

ProcessOptions PluginCommand(const ExecPlugin& plugin, const Identity& identity, Duration timeout);
// An error quotes the plugin's standard error, where it explains itself, and never its output.
Result<ExecCredential> ReadPluginResult(const ExecPlugin& plugin, const Result<ProcessResult>& run);

}  // namespace hotconf::kube
