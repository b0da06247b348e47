#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/roles/reloader/decision/facts.h"
#include "agent/roles/reloader/role/options.h"
#include "base/kube/list_watch.h"

namespace hotconf::reloader {

// For each collection's path: every change up to this revision has reached the records.
using Horizon = std::map<std::string, Revision>;

// Watches the ConfigMaps, the Secrets and, under a selector, the namespaces. Keeps a digest of each
// source, and its recent history if it has one. Loop thread only.
class Sources {
 public:
  struct Handlers {
    // After the first list. One side may be null.
    std::function<void(const std::string& ns, SourceKind, const Content* before,
                       const Content* after)>
        on_change;
    // A scope has become known, or is known again.
    std::function<void(const std::string& scope)> on_sight;
  };

  // A source that is past `horizon` in the first list has had an earlier content, which is unknown.
  Sources(kube::Client& client, Logger logger, const RoleOptions& options, Horizon horizon,
          Handlers handlers);

  // Whether each first list has ended, well or badly, and the namespaces are known.
  bool ready() const;
  bool faulty() const;
  bool Selects(const std::string& ns) const;
  Serial serial() const { return serial_; }

  // Those that the workload references or names, or that `record`, which may be null, has.
  std::vector<SourceFacts> For(const Workload& workload, const Record* record) const;
  // Null if it is not there, or if that is not known.
  ContentPtr Find(const std::string& ns, const SourceId& source) const;

  // How far the watches of that scope that are sound have come.
  Horizon HorizonOf(const std::string& scope) const;
  // Forgets the versions that had been replaced by then.
  void Trim(const std::string& scope, Serial serial);

 private:
  struct Watch {
    Revision newest = 0;
    bool sound = false;
    std::optional<Error> logged;
    std::map<kube::ObjectKey, History> histories;
    std::unique_ptr<kube::ListWatch> list;
  };

  void Open(const std::string& scope, SourceKind kind);
  void OnObject(const std::string& scope, SourceKind kind, const kube::ObjectKey& key,
                const ContentPtr& before, const ContentPtr& after);
  void OnState(Watch& watch, const std::string& scope, std::string_view resource);
  const Watch* WatchOf(const std::string& ns, SourceKind kind) const;
  SourceFacts FactsOf(const std::string& ns, const SourceId& source) const;

  kube::Client& client_;
  Logger logger_;
  const RoleOptions& options_;
  const Horizon horizon_;
  const Handlers handlers_;
  Serial serial_ = 0;
  std::map<std::pair<std::string, SourceKind>, Watch> watches_;  // By scope.
  Watch namespaces_;
};

}  // namespace hotconf::reloader
