#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/roles/outputs/delivery/delivery.h"
#include "agent/roles/outputs/role/content.h"

namespace hotconf::outputs {

// The contents that a delivery knows only as versions. A plain value.
class Catalog {
 public:
  struct Item {
    ContentPtr content;
    SnapshotPtr snapshot;  // Null for files that an earlier run left.
  };

  // `key` is for the hashes, which may then be stored.
  explicit Catalog(std::string key = "") : key_(std::move(key)) {}

  const std::string& key() const { return key_; }
  delivery::Version AddOffered(const ContentPtr& content, const SnapshotPtr& snapshot,
                               bool stamped);
  delivery::Version AddFound(const ContentPtr& content);
  // Gives each file that is in the offered `version` too, but less open there, its permissions.
  // Returns whether there was any.
  bool CloseAs(const delivery::Version& version);
  // Null if its content is not at hand.
  const Item* Find(const delivery::Version& version) const;
  // The last content that was seen to be acknowledged, or null.
  const ContentPtr& acknowledged() const { return acknowledged_.content; }
  // Lets go of all that `delivery` no longer refers to.
  void KeepOnly(const delivery::Delivery& delivery, bool live_is_acknowledged);

  // All that the program may have been given, now or before, and that is not for everyone to read.
  std::vector<Bytes> Secrets() const;
  // The content that was offered last, or null.
  const Item* Newest() const { return Find({.id = newest_}); }
  // The contents that it may have now.
  std::vector<const Item*> InUse() const;
  // Whether a secret has gone into any content that was offered.
  bool HasSecrets() const;
  // The files, of any content, that are not open to all.
  folder::Files PrivateFiles() const;

 private:
  std::string key_;
  std::string newest_;
  std::map<std::string, Item> offered_;  // By id.
  std::map<std::string, Item> found_;    // By fingerprint.
  // The program may repeat the secrets of these, though it should no longer have them.
  std::vector<Bytes> found_secrets_;
  Item acknowledged_;
  Item before_that_;
};

}  // namespace hotconf::outputs
