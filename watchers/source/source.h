// What every kind of source has in common. A source fetches bytes and notices change; the engine
// unpacks, parses and judges them, and applies the options that all sources share.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/core/result.h"
#include "base/core/time.h"
#include "config/source_object.h"

namespace hotconf {

struct SourceState {
  // True from the first complete look, even one that found nothing.
  bool loaded = false;
  // What the last complete look found, lowest priority first. An object whose content has not
  // changed should keep its pointer, so that it is not parsed again.
  std::vector<std::shared_ptr<const SourceObject>> objects;
  // The one file, folder or object that the source names does not exist, and `objects` is empty.
  // Never true under a selector.
  bool missing = false;
  // With `missing`: it is a store's prefix, which exists only through its keys. So it may as well
  // be called empty, and `allowEmpty` accepts it.
  bool keyless = false;
  // It has seen a change, such as a removal, that `objects` will show only once it has lasted.
  bool settling = false;
  // Of files, as in FileActivity.
  bool writing = false;
  std::optional<SteadyTime> rewritten;
  // Why `objects` may be out of date: the last look failed, or the connection is lost.
  std::optional<Error> fault;
  // With a fault: when `objects` was last known to be current.
  WallTime current_at;
  // Lasting facts for the operator, such as "polling, because inotify is unavailable".
  std::vector<std::string> notes;
};

// Loop thread only. A source starts looking when it is made, and stops when it is destroyed.
class Source {
 public:
  // Called after state() has changed; never from inside a call to the source or its constructor.
  // It must not destroy the source.
  using OnChange = std::function<void()>;

  virtual ~Source() = default;
  virtual const SourceState& state() const = 0;
  // Looks again from scratch. Calls `done`, later, when a look that began after this call has ended
  // in content or a fault, and after any OnChange for it.
  virtual void Refresh(std::function<void()> done) = 0;
  // For a command that wanted one look, once that has ended: stops looking, and revokes what had to
  // be issued for it. `done` may run inside this call.
  virtual void GiveBack(const std::function<void(Result<void>)>& done) { done({}); }
};

}  // namespace hotconf
