#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/roles/reloader/decision/record.h"
#include "agent/roles/reloader/role/options.h"
#include "agent/roles/reloader/role/shelf.h"
#include "agent/roles/reloader/role/sources.h"
#include "base/kube/listing.h"

namespace hotconf::reloader {

// The records and the horizon: in memory, and soon after in ConfigMaps of the reloader's own
// namespace, which it writes again if they are deleted. Without the right to those it works from
// memory, and goes on asking. Loop thread only.
class Ledger {
 public:
  // `on_open` is called when the state has been read or that has been forbidden, and again if it is
  // read after that.
  Ledger(Writer& writer, Logger logger, const RoleOptions& options, std::function<void()> on_open);

  // Whether all that can be stored for now has been.
  bool flushed() const;
  bool faulty() const;

  // Null if there is none. Lasts until the workload's record is changed.
  const Record* Find(const WorkloadKey& workload) const;
  std::vector<WorkloadKey> WorkloadsIn(const std::string& scope) const;
  // With nothing, removes it.
  void Put(const WorkloadKey& workload, const std::optional<Record>& record);
  // `done` hears whether the workload's record, as it is now, has been stored.
  void Secure(const WorkloadKey& workload, Shelf::Done done);

  const Horizon& horizon() const { return horizon_; }
  // Stored after the records as they are now, and never ahead of them.
  void Advance(const Horizon& horizon);

 private:
  // So that a change rewrites a small part, and no ConfigMap outgrows its megabyte.
  static constexpr size_t kShards = 16;

  struct Shard {
    Records records;
    std::unique_ptr<Shelf> shelf;
  };

  static size_t ShardOf(const WorkloadKey& workload);
  void Load();
  void List(kube::Listing::Done done);
  void Audit();
  void OnLoaded(const kube::Listing::Outcome& outcome);
  void OnWrite(const Result<void>& outcome);
  void StoreHorizon();

  kube::Client& client_;
  Logger logger_;
  const std::string home_;
  const std::string owner_;
  const std::function<void()> on_open_;
  bool loaded_ = false;
  bool forbidden_ = false;
  bool warned_ = false;
  std::array<Shard, kShards> shards_;
  Horizon horizon_;
  Horizon next_horizon_;
  Shelf head_;
  Backoff backoff_{std::chrono::milliseconds(500), std::chrono::seconds(10)};
  Timer next_list_;
  std::unique_ptr<kube::Listing> listing_;
  Lifetime lifetime_;
};

}  // namespace hotconf::reloader
