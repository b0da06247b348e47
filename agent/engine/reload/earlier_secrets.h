#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "agent/engine/state/saved_state.h"
#include "base/loop/timer.h"
#include "config/issued.h"
#include "watchers/source/superseded.h"

namespace hotconf {

// Keeps each superseded secret, and so has it renewed, for as long as a program has it or may yet
// be given it. Loop thread only.
class EarlierSecrets {
 public:
  // None is called inside Add().
  struct Hooks {
    std::function<IssuedObjects()> in_use;  // What is in force, or with an output's program.
    std::function<bool(const std::string& version)> on_offer;  // A source still gives it.
    std::function<void()> changed;                             // Problems() has.
  };

  EarlierSecrets(Loop& loop, Hooks hooks);

  void Add(std::unique_ptr<Superseded> secret);
  // Those of the process before this one cannot be renewed, since no token is saved.
  void Inherit(const SavedState& saved);
  // One for each source of which a secret is in use that has ended or is not renewed.
  Errors Problems() const;

 private:
  void KeepSweeping();
  void Sweep();

  const Hooks hooks_;
  std::vector<std::unique_ptr<Superseded>> secrets_;
  IssuedObjects inherited_;
  Errors told_;
  Timer timer_;
};

}  // namespace hotconf
