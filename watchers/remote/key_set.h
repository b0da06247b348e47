// The keys under a prefix of a store, and the entries that they make. Pure.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "base/document/limits.h"
#include "config/source_object.h"

namespace hotconf::remote {

// Unless it ends in punctuation, a prefix names a folder, so that /app does not take in /apple.
std::string AsPrefix(std::string text);

// The most that a list of keys within `limits` can take as JSON, with its values in base64.
size_t LargestListing(const Limits& limits);
Error TooManyKeys(const Limits& limits);
Error TooManyBytes(const Limits& limits);

// Names are the store's, without the prefix.
class KeySet {
 public:
  void Put(std::string_view name, Bytes value, uint64_t revision);
  void Erase(std::string_view name);

  // With the names that end in a slash, which make no entry.
  size_t size() const { return values_.size(); }
  Result<void> CheckWithin(const Limits& limits) const;
  // Each slash becomes a dot, and a step in the tree; a dot stays part of its name. Two names that
  // give one key are an error of the object.
  SourceObject ToObject(std::string version) const;

 private:
  struct Place {
    std::string key;  // Of the entry, and first, so that names which collide lie together.
    std::string name;

    auto operator<=>(const Place&) const = default;
  };
  struct Stored {
    Bytes bytes;
    Form form;
    uint64_t revision = 0;
  };

  static std::pair<Place, Form> PlaceOf(std::string_view name);

  std::map<Place, Stored> values_;
  size_t bytes_ = 0;
};

}  // namespace hotconf::remote
