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

// Which of this process's standard streams lead to a user who is waiting for it.
struct Terminal {
  bool output = false;
  bool input = false;
};

// Fails if the plugin must have input, and there is none to give it.
Result<ProcessOptions> PluginCommand(const ExecPlugin& plugin, const Identity& identity,
                                     Duration timeout, Terminal terminal = {});
// The end of a plugin's standard error, on one line and after a colon. Empty if that is.
std::string PluginRemarks(std::string_view err);
// An error quotes the plugin's standard error, where it explains itself, and never its output.
Result<ExecCredential> ReadPluginResult(const ExecPlugin& plugin, const Result<ProcessResult>& run);

}  // namespace hotconf::kube
