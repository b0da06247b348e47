#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/engine/rollout/decision.h"
#include "base/kube/client.h"
#include "base/kube/rights.h"
#include "config/source_object.h"

namespace hotconf::rollout {

// The good contents of one ConfigMap, kept in the agent's namespace as ControllerRevisions. Each is
// named by a digest of its content, and one that does not match its name is not there. Loop thread
// only; a call cancels the last of its kind.
class Revisions {
 public:
  using ObjectPtr = std::shared_ptr<const SourceObject>;

  static void AddRights(const ObjectId& config_map, kube::Rights& rights);

  // The client must outlive it.
  Revisions(kube::Client& client, const std::string& lease, const SourceKey& source,
            ObjectId config_map);

  std::string NameOf(const SourceObject& object) const;

  // By its name, or kAnyRevision. The object is null unless it is found.
  void Fetch(const std::string& name, std::function<void(Fetched::Outcome, ObjectPtr)> done);

  struct Upkeep {
    ObjectPtr content;  // Is to have a revision. May be null.
    bool prunes = false;
    std::vector<std::string> needed;  // Never removed.
    size_t most = 0;
  };
  // With nothing to do, this still shows whether the agent may list them.
  void Keep(Upkeep upkeep, std::function<void(const std::optional<Error>&)> done);

 private:
  std::string ListPath(const std::string& name) const;
  std::string Encode(const SourceObject& object) const;
  void SendAll(std::vector<kube::ApiRequest> requests,
               std::function<void(const std::optional<Error>&)> done);

  kube::Client& client_;
  const std::string path_;
  const std::string label_;
  const ObjectId config_map_;
  net::Call fetching_;
  net::Call keeping_;
};

}  // namespace hotconf::rollout
