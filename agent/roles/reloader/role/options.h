#pragma once

#include <set>
#include <string>

#include "agent/roles/reloader/decision/settings.h"
#include "agent/roles/reloader/decision/workload.h"

namespace hotconf::reloader {

// What is read. A scope is a namespace, or "" for all of them.
struct Reach {
  std::set<std::string> namespaces;  // None means all.
  std::set<std::string> ignored_namespaces;
  std::string namespace_selector;
  std::string source_selector;
  std::set<SourceKind> sources = {SourceKind::kConfigMap, SourceKind::kSecret};
  std::set<WorkloadKind> workloads = {WorkloadKind::kDeployment, WorkloadKind::kDaemonSet,
                                      WorkloadKind::kStatefulSet, WorkloadKind::kCronJob,
                                      WorkloadKind::kJob};

  std::set<std::string> scopes() const {
    return namespaces.empty() ? std::set<std::string>{""} : namespaces;
  }
  // The one of those that has `ns`.
  std::string ScopeOf(const std::string& ns) const { return namespaces.empty() ? "" : ns; }
};

inline bool Covers(const std::string& scope, const std::string& ns) {
  return scope.empty() || scope == ns;
}

// One message for each restart.
struct Alerts {
  std::string url;  // Secret, as is the proxy. Empty for no alerts.
  std::string proxy;
  std::string sink;  // "slack", "teams" or "gchat"; any other gets plain text.
  std::string preface;
};

struct RoleOptions {
  Settings settings;
  Reach reach;
  // The state is in ConfigMaps of that namespace, whose names begin with `name`.
  std::string home;
  std::string name = "hotconf-reloader";
  std::string webhook_url;  // Secret. If there is one, it is called and nothing is restarted.
  Alerts alerts;
  bool counts_by_namespace = false;
};

}  // namespace hotconf::reloader
