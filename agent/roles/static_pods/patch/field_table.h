#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace hotconf::patch {

// One field of a Kubernetes type, or an item of one.
struct Field {
  enum class Shape { kOne, kList, kMap };
  // What Go's encoding does with it when it is empty or was not given.
  enum class WhenEmpty { kOmitted, kKept, kAlways, kNull };
  using Members = std::map<std::string, Field, std::less<>>;

  Shape shape = Shape::kOne;
  // An object's type, or string, boolean, int32, int64, IntOrString, Quantity or any.
  std::string type = "any";
  WhenEmpty when_empty = WhenEmpty::kOmitted;
  // What a strategic patch matches items by; "=" for their values. Empty: the list is replaced.
  std::string merge_key;
  const Members* members = nullptr;  // Null unless `type` is an object's.

  // An item of this list, or a value of this map.
  Field Item() const;
  bool Knows(std::string_view member) const;
  // What is found under `name`, a key or an index. Of type any if that is unknown.
  Field Below(std::string_view name) const;
};

// The fields of a family of types. Immutable, so any thread may use it.
class FieldTable {
 public:
  // One field a line: "OWNER NAME one|list|map TYPE omitted|kept|always|null MERGE_KEY|-".
  explicit FieldTable(std::string_view text);
  FieldTable(const FieldTable&) = delete;
  FieldTable& operator=(const FieldTable&) = delete;

  // A whole object of `type`, which must be listed. Good for as long as the table is.
  Field Object(const std::string& type) const {
    return {.type = type, .members = &types_.at(type)};
  }

 private:
  std::map<std::string, Field::Members, std::less<>> types_;
};

}  // namespace hotconf::patch
