#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/core/result.h"
#include "base/core/time.h"
#include "base/kube/client.h"
#include "base/kube/json_view.h"
#include "base/kube/rights.h"

namespace hotconf::kube {

struct PodReference {
  std::string name;
  std::string uid;

  bool operator==(const PodReference&) const = default;
};

// A coordination.k8s.io/v1 Lease. Its times come from its writers' clocks.
struct Lease {
  std::string version;  // The resourceVersion. Empty if the Lease does not exist.
  std::string uid;      // Another one means that the Lease was deleted and made again.
  std::string holder;
  std::chrono::seconds duration{};
  std::optional<WallTime> acquire_time;
  std::optional<WallTime> renew_time;
  int64_t transitions = 0;
  std::map<std::string, std::string> labels;
  std::map<std::string, std::string> annotations;
  std::optional<PodReference> owner;  // The Lease is deleted with it.

  bool exists() const { return !version.empty(); }
  bool operator==(const Lease&) const = default;
};

// For a Cache<Lease> of the collection at LeasesPath().
Lease DecodeLease(JsonView object);
std::string LeasesPath(std::string_view ns);

// Reads and writes one Lease. Loop thread only. Starting an
// operation cancels the one in flight, and so does destruction; `done` may do either.
class LeaseClient {
 public:
  using Done = std::function<void(Result<Lease>)>;
  // Edits the Lease as it now is, and returns whether to write it. May be called several times.
  using Mutate = std::function<bool(Lease&)>;

  static void AddRights(const std::string& ns, const std::string& name, Rights& rights);

  LeaseClient(Client& client, std::string ns, std::string name);

  // Reads, mutates, then creates or updates; starts over, a few times, if another writer came
  // between. `done` gets what is stored: what was written, or what `mutate` declined to change.
  // A Lease that does not exist is read as an empty one.
  void Update(Mutate mutate, Done done);

 private:
  struct Attempt {
    Mutate mutate;
    Done done;
    int conflicts = 0;
  };

  void Read(Attempt attempt);
  void Write(Attempt attempt, bool exists, std::string body);

  Client& client_;
  std::string ns_;
  std::string name_;
  net::Call call_;
};

}  // namespace hotconf::kube
