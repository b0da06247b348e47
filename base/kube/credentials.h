#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/core/result.h"
#include "base/kube/access.h"
#include "base/kube/exec_credential.h"
#include "base/kube/options.h"
#include "base/loop/loop.h"
#include "base/process/process.h"

namespace hotconf::kube {

// Keeps an Identity fresh: reads the token file for each request, and runs the plugin when its
// credential is about to expire. Loop thread only.
class Credentials {
 public:
  using Done = std::function<void(const Result<Identity>&)>;

  static Result<std::unique_ptr<Credentials>> Open(Loop& loop, const ClientOptions& options,
                                                   const Surroundings& surroundings);
  Credentials(Loop& loop, ClientOptions options, Surroundings surroundings, Access access);

  const std::string& server() const { return access_.identity.server; }
  const Access& access() const { return access_; }
  std::string DefaultNamespace() const;
  // As PluginRemarks(), of a plugin that is still running.
  std::string RemarksSoFar() const { return plugin_ ? PluginRemarks(plugin_->err_so_far()) : ""; }
  // From now on the plugin talks to the user, who is given time to sign in.
  void Attend(Terminal terminal);

  // Calls `done` at once, unless the plugin has to run.
  void Get(Done done);
  // The server could not be reached, or `refused` the credentials. The next Get() reads the
  // kubeconfig again, and after a refusal runs the plugin again.
  void Doubt(bool refused);

 private:
  void Reread();
  Result<Identity> Current() const;
  void OnPluginResult(Result<ExecCredential> credential);

  Loop& loop_;
  ClientOptions options_;
  const Surroundings surroundings_;
  Access access_;
  Terminal terminal_;
  bool doubted_ = false;
  std::chrono::steady_clock::time_point reread_at_;  // An outage fails many requests at once.
  std::optional<ExecCredential> issued_;
  WallTime renew_at_;
  std::vector<Done> waiting_;
  std::unique_ptr<Process> plugin_;  // While it runs.
};

}  // namespace hotconf::kube
