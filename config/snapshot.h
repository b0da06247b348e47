// One whole configuration. Everything here is immutable once published, so any thread may read it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/core/hash.h"
#include "base/core/shared_list.h"
#include "base/core/time.h"
#include "base/document/quantity.h"
#include "config/source_object.h"

namespace hotconf {

inline constexpr std::string_view kRedacted = "<redacted>";
// In place of a message that may quote a secret.
inline constexpr std::string_view kSecretFault =
    "has a fault, which is not shown because the entry is secret";

// The object that supplied an entry.
struct Origin {
  std::string
      source;  // The source's `name`, or else a description such as "configMap default/app".
  ObjectId object;
  std::string uid;
  std::string version;
  // Only as an error's origin: its message may quote what not everyone may read. See fault.h.
  bool quoted = false;
  bool issued = false;  // As in SourceObject.

  bool operator==(const Origin&) const = default;
};

// One entry of one object, unpacked and named, before the schema has typed it.
struct Entry {
  struct Stored {
    std::string key;  // "queues.yaml.gz"
    Bytes packed;     // The gzip that it was unpacked from, if any.
  };

  std::string key;
  Bytes bytes;
  Hash hash;  // Of `bytes`. Of a secret, never shown or stored.
  std::shared_ptr<const Origin> origin;
  std::shared_ptr<const Stored> stored;  // Null unless it has been unpacked or renamed.
  int line = 0;                          // Of its first line, if it was read from a larger file.
  bool secret = false;
  bool control = true;     // Whether hotconf itself obeys it.
  bool truncated = false;  // It is blank or an empty list, and a failure may have left it so.
  bool blank = false;  // It has nothing but white space. Known even of a secret that was not saved.
  Readers readers;
  bool readers_known = true;  // If not, the saved state did not say, and they are kOwnerOnly.
  Form form;
  uint64_t revision = 0;  // As in RawEntry.

  // Its name in the object.
  const std::string& stored_key() const { return stored ? stored->key : key; }
  Bytes packed() const { return stored ? stored->packed : nullptr; }
};
using EntryPtr = std::shared_ptr<const Entry>;

// Equal key and text, and equal form if both have been parsed.
bool SameContent(const Entry& a, const Entry& b);
// Equal in every way, so that one copy can serve for both. Origins are compared by address.
bool Interchangeable(const Entry& a, const Entry& b);

enum class ValueType {
  kString,
  kBool,
  kInt32,
  kInt64,
  kFloat,
  kDuration,
  kQuantity,
  kRegexList,
  kText,
  kYaml,
  kJson,
  kToml,
};

// What is in force for one key.
struct Value {
  // Strings and documents have only their text.
  using Parsed = std::variant<std::monostate, bool, int64_t, double, Duration, Quantity,
                              std::vector<std::string>>;

  std::string key;
  ValueType type = ValueType::kText;
  bool secret = false;
  bool unsaved = false;  // A secret that the saved state lacks; see StandInHash().
  // The rules that it was made by find nothing to say of its key, whatever else is supplied.
  bool unremarkable = false;
  Bytes bytes;  // Canonical form for typed values; documents byte for byte.
  Hash hash;    // Of `bytes`. Of a secret, never shown or stored.
  Parsed parsed;
  EntryPtr entry;                    // What it was read from; null for a schema's default.
  std::vector<EntryPtr> overridden;  // Other entries for this key, highest priority first.
  std::vector<EntryPtr> patched;     // Those of them that `entry` has been merged with.
  Bytes spelling;                    // As its author wrote it, if that is not the canonical form.
  Form form;                         // See FormInForce().

  // For comparing, the digest and `get`.
  const std::string& text() const { return *bytes; }
  // For outputs.
  const Bytes& written() const { return spelling ? spelling : bytes; }
  Readers readers() const;
  // It must stay out of the log, Events and whatever is served over TCP.
  bool confidential() const { return secret || !readers().everyone; }
  // What may appear on the admin socket.
  std::string_view shown() const { return secret ? kRedacted : std::string_view(*bytes); }
};
using ValuePtr = std::shared_ptr<const Value>;
using Values = SharedList<ValuePtr>;

// The same, marked secret. Null stays null.
template <typename EntryOrValue>
std::shared_ptr<const EntryOrValue> AsSecret(const std::shared_ptr<const EntryOrValue>& plain) {
  if (!plain || plain->secret) return plain;
  auto marked = std::make_shared<EntryOrValue>(*plain);
  marked->secret = true;
  return marked;
}

// A restart-only change that is being held back.
struct Hold {
  std::string key;
  ValuePtr running;  // Either is null if the key has no value on that side.
  ValuePtr wanted;
  WallTime since;

  // If one side is secret, the other may give it away.
  bool secret() const { return (running && running->secret) || (wanted && wanted->secret); }
  bool confidential() const {
    return (running && running->confidential()) || (wanted && wanted->confidential());
  }
};

// Finds holds by key. They must outlive it.
class HoldsByKey {
 public:
  explicit HoldsByKey(const std::vector<Hold>& holds);
  // Null if there is none.
  const Hold* Find(std::string_view key) const;

 private:
  std::vector<const Hold*> sorted_;
};

// A restart-only value that one output has in place of the snapshot's; see output_holds.h.
struct OutputValue {
  std::string output;
  std::string key;
  ValuePtr value;  // Null if the key has none there.
  WallTime since = WallNow();
};

// The base of what a role compiles from entries; see compiler.h.
struct Compiled {
  virtual ~Compiled() = default;
};

struct Rules;      // verdict.h
class EntryOrder;  // entry_order.h

struct Snapshot {
  struct Product {
    std::string compiler;
    std::shared_ptr<const Compiled> compiled;
    Errors warnings;
  };

  uint64_t generation = 0;  // 0 until the first configuration is in force.
  // Depends only on what is in force, and covers secrets by name alone.
  std::string digest;
  Values values;  // Sorted by key.
  // Likewise. Only the tree has them; see Form::Kind::kEmptyMapping.
  std::vector<ValuePtr> empty_mappings;
  // For a key that hotconf obeys and whose value is from a source without `control`: the value
  // that the control sources give it, if any.
  std::vector<ValuePtr> control_values;
  std::vector<Hold> holds;  // In the schema's order.
  std::vector<OutputValue> output_values;
  std::vector<Product> products;
  std::shared_ptr<const Rules> rules;       // What it was judged by.
  std::shared_ptr<const EntryOrder> order;  // What it was merged from.

  // Null if the key has no value.
  const Value* Find(std::string_view key) const;
  // The same, as if sources without `control` did not exist. For the keys that hotconf itself
  // obeys: its own, and those that a compiler lists.
  const Value* FindControl(std::string_view key) const;

  // What a compiler made. Null if none made a T, as in generation 0.
  template <typename T>
  const T* Get() const {
    for (const Product& product : products) {
      if (const auto* typed = dynamic_cast<const T*>(product.compiled.get())) return typed;
    }
    return nullptr;
  }
};
using SnapshotPtr = std::shared_ptr<const Snapshot>;

// The values and the empty mappings, sorted by key: all that the tree is made of.
Values AllValues(const Snapshot& snapshot);

// The entries whose text is in `value`, highest priority first.
std::vector<EntryPtr> ContributingEntries(const Value& value);
// All that it takes to make `value` again, in the same order: those, the entry that gave it its
// place in the tree, and those that FindControl() would use.
std::vector<EntryPtr> DecidingEntries(const Value& value);
// The first that a document gave for its key, since to override a value is not to move it. Null if
// there is none.
const Entry* PlacingEntry(const Value& value);
// In a list sorted by key. Null if absent.
ValuePtr FindValue(const std::vector<ValuePtr>& values, std::string_view key);
// Equal text, type, form, spelling and secrecy, or both null. Where it came from does not count.
bool SameValue(const Value* a, const Value* b);
// The same, but for the spelling.
bool SameCanonicalValue(const Value* a, const Value* b);

}  // namespace hotconf
