// A role consumes snapshots. It is a section of the agent file, which is read into a RolePlan,
// which starts a Role. Everything here belongs to the control loop unless it says otherwise.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "agent/child/options.h"
#include "agent/role/command.h"
#include "agent/role/file_preview.h"
#include "agent/role/output_status.h"
#include "agent/role/services.h"
#include "base/core/json_fwd.h"
#include "base/core/log.h"
#include "base/core/metrics.h"
#include "base/core/result.h"
#include "base/document/reader.h"
#include "base/loop/loop.h"
#include "config/compiler.h"
#include "config/file_activity.h"
#include "config/issued.h"
#include "config/local_failure.h"
#include "config/store.h"

namespace hotconf {

struct Preview;  // agent/engine/reload/preview.h
struct Proposal;
namespace child {
class Supervisor;  // agent/child/supervisor.h
}
namespace kube {
class Client;  // base/kube/client.h
class Rights;  // base/kube/rights.h
}  // namespace kube
namespace net {
class HttpClient;  // base/http_client/http_client.h
}

// All that a role may ask of the engine. No answer comes inside the call.
struct EngineCalls {
  // Records that outputs now have these restart-only values. Errors say why that was refused.
  std::function<void(std::vector<OutputValue>, std::function<void(const Errors&)> done)> release;
  // For the history.
  std::function<void(const LocalFailure&)> report_failure;
  // What would come of an edit. Has no effect.
  std::function<void(const Proposal&, std::function<void(const Preview&)> done)> preview;
};

// What the agent lends to its roles. All of it outlives them.
struct Host {
  Loop& loop;
  Log& log;
  const SnapshotStore& store;  // Any thread.
  EngineCalls engine;
  Services& services;
  net::HttpClient& http;
  kube::Client* kube;  // Null if this agent contacts no API server.
  // Private and locked; a role keeps its files in a subfolder. Empty if there is none.
  std::filesystem::path state_dir;
  std::string node_name;  // kubernetes.nodeName, else $NODE_NAME; may be empty.
  // Secret, and kept in state_dir. For HmacSha256() of whatever covers secrets and is stored.
  std::string hash_key;
  bool once = false;  // `run --once`: write files, but tell and restart nobody.
  // To be called when health() or Describe() has changed.
  std::function<void()> changed;
  child::Supervisor* child = nullptr;  // Only under `hotconf exec`.
};

struct RoleHealth {
  // What it still waits for, such as "the Node cache". The agent is ready when no role waits.
  std::vector<std::string> waiting_for;
  // What is wrong now. Any problem makes the agent degraded, and none fails a probe.
  Errors problems;

  void Add(const RoleHealth& part) {
    waiting_for.insert(waiting_for.end(), part.waiting_for.begin(), part.waiting_for.end());
    problems.insert(problems.end(), part.problems.begin(), part.problems.end());
  }
};

// How the sources stand to the snapshot in force.
struct SourceFacts {
  bool pinned = false;             // It is from a rollback.
  std::set<std::string> diverged;  // The local sources whose files are not what is in force.
  std::set<std::string> vacant;    // Those with nothing in them, as a failed writer leaves them.
  std::map<std::string, FileActivity> activity;  // Of each local source.

  bool operator==(const SourceFacts&) const = default;
};

class RolePlan;

class Role {
 public:
  virtual ~Role() = default;

  // After each swap, and after Start() if a snapshot is already in force. Also when only its holds
  // or origins have changed, under the same generation.
  virtual void OnSnapshot(const SnapshotPtr& /*snapshot*/) {}
  // When they have changed; ahead of the snapshot, if one comes with that.
  virtual void OnSources(const SourceFacts& /*facts*/) {}
  // The agent file was read again, and may be the same as before. `plan` is of the type that
  // started this role; its fixed() settings are to be ignored. OnSnapshot() follows.
  virtual void Reconfigure(const RolePlan& plan) = 0;
  // The operator asked for a reload: try again whatever was given up on.
  virtual void Retry() {}

  virtual RoleHealth health() const = 0;
  // Of a role that delivers to other programs.
  virtual std::vector<OutputStatus> outputs() const { return {}; }
  // The names of those whose files are not known to have the newest value of `key`, though they use
  // it.
  virtual std::vector<std::string> OutputsLacking(const std::string& /*key*/) const { return {}; }
  // Adds what its programs have, or are being given, so that it is renewed.
  virtual void AddIssuedInUse(IssuedObjects& /*objects*/) const {}
  // Its member of /v1/status, under the name of its section. No secrets. `hotconf status` prints
  // the strings in its `notes`.
  virtual void Describe(Json& /*status*/) const {}
  virtual void Measure(Metrics& /*metrics*/) const {}

  // Finishes the work in flight, then calls `done`, which may be at once. Destruction follows.
  virtual void Stop(const std::function<void()>& done) { done(); }
};

// A checked section of the agent file. Immutable, so any thread may use it.
class RolePlan {
 public:
  virtual ~RolePlan() = default;

  virtual std::vector<Compiler> compilers() const { return {}; }
  // Settings that cannot change in a running process, such as {"listen", "0.0.0.0:9001"}. A change
  // is held until a restart. So is adding or removing a role that has any.
  virtual std::map<std::string, std::string> fixed() const { return {}; }
  // The files that it was read from, beside the agent file, with the Sha256() of what each had.
  // When one changes, the section is read again.
  virtual std::map<std::filesystem::path, std::string> files() const { return {}; }
  // Whether the role serves requests, which `run --once` has no use for.
  virtual bool listens() const { return false; }
  // The longest that the role can take to find that new content is bad on this machine.
  virtual Duration proving_time() const { return {}; }
  // `rbac` and `inject`: what an API server must allow the role, whatever the entries come to be.
  virtual void AddRights(kube::Rights& /*rights*/) const {}
  // `check --exec`: runs the role's local checks on `snapshot`, blocking. Changes nothing.
  virtual Errors Rehearse(const SnapshotPtr& /*snapshot*/) const { return {}; }
  // `render`: the folders that it would fill from `snapshot`.
  virtual std::vector<std::unique_ptr<FilePreview>> Previews(
      const SnapshotPtr& /*snapshot*/) const {
    return {};
  }

  // Runs before the first snapshot, when the store has generation 0. An error is fatal at start-up.
  virtual Result<std::unique_ptr<Role>> Start(const Host& host) const = 0;
};

// What a section may need to know of the rest of the agent file.
struct PlanContext {
  struct SourceSummary {
    std::string name;             // As in Origin::source.
    std::filesystem::path local;  // Of a file or directory source.
    std::string place;            // Where it reads from, without credentials.
    bool isolate = false;
    bool allow_empty = false;
    size_t waves = 0;  // Of its rollout.
    bool raw = false;  // As in FileOptions.
    bool watch_only = false;
    bool served = false;  // As in Location.
  };

  std::filesystem::path base;  // Where relative paths start.
  std::filesystem::path file;  // The agent file. Empty for one that is made from flags.
  Limits limits;
  std::vector<SourceSummary> sources;
  std::set<std::string> sections;  // The keys at the top of the agent file.
  bool has_kubernetes = false;
  bool has_state_dir = false;
  child::Options child;
};

// All that one folder under agent/ adds to the program. Each member is optional.
struct Feature {
  std::string section;  // Its key in the agent file.
  // Reports mistakes through `section`; the result is then unused. May read local files.
  std::function<std::unique_ptr<RolePlan>(const Reader& section, const PlanContext&)> read;
  // For `check PATH`, which has no agent file: the compilers of the role's entries.
  std::vector<Compiler> compilers;
  std::vector<Command> commands;
  // It gives the child its variables, and is then read even if its section is absent.
  bool sets_variables = false;
};

}  // namespace hotconf
