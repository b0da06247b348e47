// The API server, as the reloader addresses it.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "agent/roles/reloader/decision/workload.h"
#include "base/kube/client.h"

namespace hotconf::reloader {

// Of a collection. An empty `ns` is all of them.
std::string PathOf(SourceKind kind, std::string_view ns);
std::string PathOf(WorkloadKind kind, std::string_view ns);
std::string PathOf(const WorkloadKey& workload);
// A list of the one object of that name, as it was at `revision`, or with zero as it is.
std::string ListOfOne(const std::string& collection, std::string_view name, Revision revision);

// 0 if there was no answer.
int StatusOf(const Result<kube::ApiResponse>& answer);

// All writes go through here. Loop thread only.
class Writer {
 public:
  // Once `may_write` has said no, the owner must destroy whatever waits for an answer.
  Writer(kube::Client& client, std::function<bool()> may_write)
      : client_(client), may_write_(std::move(may_write)) {}

  kube::Client& client() const { return client_; }
  net::Call Send(kube::ApiRequest request, kube::Client::Done done);

 private:
  kube::Client& client_;
  std::function<bool()> may_write_;
};

}  // namespace hotconf::reloader
