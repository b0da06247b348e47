#pragma once

#include <deque>
#include <set>
#include <string>
#include <string_view>

#include "base/core/log.h"
#include "base/kube/client.h"
#include "base/kube/rights.h"
#include "base/loop/timer.h"

namespace hotconf::kube {

// An object, at one version.
struct ObjectReference {
  std::string kind;
  std::string ns;
  std::string name;
  std::string uid;
  std::string version;
  std::string api_version = "v1";
};

// Two API groups serve the same Events, and a right to one is no right to the other.
enum class EventGroup { kEvents, kCore };

// Writes the Events that `kubectl describe` shows. An Event's name is a hash of what it says, so a
// fleet that says the same thing shares one, and a repeat adds to its count. Best effort: a failure
// is logged once and changes nothing else. Loop thread only; the client must outlive it.
class EventRecorder {
 public:
  // For Events on the objects of that namespace, which may be kAnyName.
  static void AddRights(const std::string& ns, Rights& rights);

  EventRecorder(Client& client, Log& log, EventGroup group = EventGroup::kEvents);

  // `reason` is one
  // CamelCase word. `note` must hold no secret, and should not name the object's version or this
  // agent, or no two would be alike; it is cut to the length that Kubernetes allows.
  void Warn(const ObjectReference& object, std::string_view reason, std::string_view note);
  // The same, of something that is as it should be.
  void Inform(const ObjectReference& object, std::string_view reason, std::string_view note);
  bool idle() const { return queue_.empty(); }

 private:
  struct Pending {
    std::string name;  // Of the Event.
    std::string_view type;
    ObjectReference object;
    std::string reason;
    std::string note;
  };

  void Add(std::string_view type, const ObjectReference& object, std::string_view reason,
           std::string_view note);

  // These work on the front of the queue.
  std::string Path() const;
  std::string Body() const;
  void Create();
  void Count(const Result<ApiResponse>& stored);
  void Patch(std::string patch, Client::Done done);
  void Finish(const Result<ApiResponse>& answer);

  Client& client_;
  Logger logger_;
  EventGroup group_;
  std::string instance_;  // Tells this process from the rest of the fleet.
  std::deque<Pending> queue_;
  std::set<int> logged_;  // The statuses of failures, with 0 for no answer.
  Timer timer_;
  net::Call call_;
};

}  // namespace hotconf::kube
