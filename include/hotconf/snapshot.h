#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace hotconf {

struct Snapshot;  // The engine's own, which is no part of this interface.

// One whole generation of the configuration. It never changes, is cheap to copy, may be read from
// any thread, and may outlive its Config.
class ConfigSnapshot {
 public:
  // Generation 0, which has no values.
  ConfigSnapshot();
  explicit ConfigSnapshot(std::shared_ptr<const Snapshot> snapshot);

  // Counts changes of what is in force, from 1.
  uint64_t generation() const { return generation_; }
  // Equal for equal configurations. It covers secrets by name only.
  const std::string& digest() const;

  bool Has(std::string_view key) const;
  // Sorted.
  std::vector<std::string> Keys() const;

  // These throw ConfigError if the key has no value, or one that cannot be read as that type.
  // Neither happens to a key that the schema gives that type, and a default or `required`. Free
  // text is parsed at each call.
  bool GetBool(std::string_view key) const;
  int64_t GetInt(std::string_view key) const;   // Also a whole quantity, such as 64Mi.
  double GetFloat(std::string_view key) const;  // Also any integer or quantity.
  std::chrono::nanoseconds GetDuration(std::string_view key) const;
  // A regexList, or a YAML or JSON list of scalars.
  std::vector<std::string> GetList(std::string_view key) const;
  // Of any type, secrets too: typed values in canonical form, documents byte for byte. The
  // reference is good while this snapshot is, so a temporary one gives a copy.
  const std::string& GetString(std::string_view key) const&;
  std::string GetString(std::string_view key) const&& { return GetString(key); }

 private:
  std::shared_ptr<const Snapshot> snapshot_;
  uint64_t generation_;
};

}  // namespace hotconf
