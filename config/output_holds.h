// Each output's program restarts by itself, so a restart-only key is held for each output that uses
// it. The snapshot has the value of the last to get the change; Snapshot::output_values has the
// rest. Pure.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/snapshot.h"

namespace hotconf {

// The base of what the outputs' compiler makes.
struct OutputHolds : Compiled {
  std::map<std::string, std::vector<Hold>> holds;  // By output; each sorted by key.
  // By output: of what it is to hold. They cover secrets.
  std::map<std::string, std::string> digests;
  // For each of OutputView::keys: the outputs that use it.
  std::map<std::string, std::vector<std::string>> users;
};

// A snapshot as one output would have it, if it used every key.
struct OutputView {
  Values running;  // Both as AllValues() gives them.
  Values wanted;
  std::vector<Hold> holds;
  // Those that are held for anyone, or that any output has its own value of.
  std::vector<std::string> keys;
};
OutputView ViewOf(const Snapshot& draft, const std::string& output);

// `running`, once each of `values` has been taken by its output, or with no output named, by all.
Snapshot AfterTaking(const Snapshot& running, const std::vector<OutputValue>& values);

// The values to be taken by all, as every output that uses their keys has them. With `unused`, also
// the held ones that no output uses.
std::vector<OutputValue> EndedHolds(const Snapshot& snapshot, bool unused);

// Drops the output values that say nothing, and moves on those whose changes need no restart.
void TidyOutputValues(Snapshot& snapshot);

// One for each key that is held, for hotconf itself or for any output.
std::vector<Hold> AllHolds(const Snapshot& snapshot);
// The outputs for which `key` is held.
std::vector<std::string> HoldersOf(const Snapshot& snapshot, const std::string& key);

}  // namespace hotconf
