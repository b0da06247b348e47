// What each output is to hold. Made in the verdict, so whatever can be refused without running a
// command is refused before the swap. Pure; any thread.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/roles/outputs/delivery/record.h"
#include "agent/roles/outputs/folder/file.h"
#include "agent/roles/outputs/role/settings.h"
#include "config/compiler.h"
#include "config/diff.h"
#include "config/output_holds.h"
#include "config/snapshot.h"

namespace hotconf::outputs {

// Values by key, with null for one that is absent. A map without an allocation for each.
class UsedValues {
 public:
  using Item = std::pair<std::string, ValuePtr>;

  UsedValues() = default;
  // In any order. Of those with one key, the first counts.
  explicit UsedValues(std::vector<Item> items);

  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }
  bool empty() const { return items_.empty(); }
  std::vector<Item>::const_iterator find(std::string_view key) const;
  bool contains(std::string_view key) const { return find(key) != end(); }
  // Requires contains(key).
  const ValuePtr& at(std::string_view key) const { return find(key)->second; }
  // As Changes().
  std::vector<Change> ChangesSince(const UsedValues& before) const;

 private:
  std::vector<Item> items_;
};

// Its hashes cover secrets, so they are neither shown nor stored without a key.
struct Content {
  folder::Files files;      // None if the output has no folder.
  std::string digest;       // Of their names, bytes and permissions.
  std::string fingerprint;  // Of their names and bytes.
  std::string mark;         // Empty if no template writes it.
  std::string watched;      // Of the entries that it only watches. Empty without such a source.
  UsedValues used;          // The keys that went into it.
  // Secret text that is no value's own: what `expandEnv` has filled in, or a template has made.
  std::vector<Bytes> derived;
  size_t unset = 0;  // The references that `expandEnv` has left as they were.
  // By name: each secret file of a Go template, without that text.
  std::map<std::string, Bytes> redacted;
  // Each RenderedFile::name whose {key} stands for the names within a secret.
  std::vector<std::string> secret_names;
  delivery::Stamps stamps;           // Only for an output with `restart`.
  bool watches_restart_key = false;  // As in delivery::Offer.

  static Content Of(const folder::Files& files);
};
using ContentPtr = std::shared_ptr<const Content>;

// The same, with a mark that gives no way to test a guess at a secret in it.
ContentPtr WithKeyedMark(const ContentPtr& content, std::string_view key);

// Rides in the snapshot.
struct Contents : OutputHolds {
  struct Forms {
    ContentPtr wanted;
    ContentPtr held;  // Only while keys are held for an output with `restart`.
  };

  std::map<std::string, Forms> by_output;
};

Compiler MakeCompiler(std::vector<SettingsPtr> outputs);

}  // namespace hotconf::outputs
