#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "agent/roles/extender/request.h"
#include "base/core/json_fwd.h"
#include "base/core/lifetime.h"
#include "base/core/log.h"
#include "base/core/metrics.h"
#include "base/kube/client.h"
#include "base/kube/rights.h"

namespace hotconf::extender {

// Binds pods to nodes. Control loop only.
class Binder {
 public:
  static void AddRights(kube::Rights& rights);

  using Done = std::function<void(const Result<void>&)>;

  // With no client, every bind fails.
  Binder(kube::Client* client, Logger logger) : client_(client), logger_(logger) {}

  // Until it is enabled, every bind fails. `timeout` is that of each API request.
  void Configure(bool enabled, Duration timeout);
  // Succeeds only if the pod is on that node, also when an earlier request put it there, or when
  // this one did and its reply was lost. Never calls `done` after the Binder is gone.
  void Bind(BindRequest request, Done done);

  Json Describe() const;
  void Measure(Metrics& metrics) const;

 private:
  struct Attempt {
    BindRequest request;
    Done done;
  };

  void OnAnswer(const Attempt& attempt, const Result<kube::ApiResponse>& answer);
  void LookAtPod(const Attempt& attempt, const Error& doubt);
  void Finish(const Attempt& attempt, const Result<void>& outcome);

  kube::Client* client_;
  Logger logger_;
  bool enabled_ = false;
  Duration timeout_{};
  uint64_t bound_ = 0;
  uint64_t failed_ = 0;
  Lifetime lifetime_;
};

// The API path of a pod.
std::string PodPath(std::string_view ns, std::string_view name);

}  // namespace hotconf::extender
