#pragma once

#include <functional>
#include <string>
#include <vector>

#include "watchers/source/source.h"

namespace hotconf::remote {

// What every source that asks a server does with the answers. It keeps the state, and tells only of
// what differs. The Set functions call nobody back. Loop thread only.
class RemoteSource : public Source {
 public:
  const SourceState& state() const final { return state_; }
  void Refresh(std::function<void()> done) final;

 protected:
  RemoteSource(ObjectId id, Readers readers, OnChange on_change);

  // Must lead to a Conclude(), later, for a look that begins after this call.
  virtual void LookAgain() = 0;

  // Gives `object` its id and its readers.
  void SetContent(SourceObject object);
  void SetMissing();
  // The content of a prefix, which is missing while it has no keys.
  void SetKeys(SourceObject object);
  // Ends any fault.
  void SetCurrent();
  void SetFault(Error error);
  void SetNotes(std::vector<std::string> notes);

  // Calls OnChange if anything has changed.
  void Tell();
  // The same, and then ends each Refresh(). That may destroy the source, so it must come last.
  void Conclude();

  const ObjectId& id() const { return id_; }

 private:
  const ObjectId id_;
  const Readers readers_;
  const OnChange on_change_;
  SourceState state_;
  bool changed_ = false;
  std::vector<std::function<void()>> refreshes_;
};

}  // namespace hotconf::remote
