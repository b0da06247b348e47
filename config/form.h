// What a flat entry keeps of the document that it was read from. Pure.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"
#include "base/document/limits.h"

namespace hotconf {

struct Node;

// With its key and its text, all that it takes to put an entry back in its tree. Cheap to copy.
class Form {
 public:
  enum class Kind : unsigned char {
    kBytes,   // No parser has seen it: a file of a folder, a ConfigMap's entry, a variable.
    kText,    // A string.
    kString,  // One that is stated to be, so that not even "no" is false.
    kNull,
    kBoolean,
    kInteger,
    kFloat,
    kDateTime,
    kList,     // Its text is JSON,
    kMapping,  // as is that of a mapping which the schema types as a document.
    // `a: {}` is no value, yet the tree has it. Its key is "a.", which the glob `a.*` selects.
    kEmptyMapping,
  };
  // In the order of Kind, for the saved state.
  static constexpr std::array<std::string_view, 11> kKindNames = {
      "bytes", "text",     "string", "null",    "boolean",     "integer",
      "float", "dateTime", "list",   "mapping", "emptyMapping"};

  // A scalar within a list or mapping, of which JSON loses something: `0x1F`, `True`, a date.
  struct Spelled {
    size_t index = 0;  // Among the scalars, in the order written.
    Kind kind = Kind::kText;
    std::string text;

    bool operator==(const Spelled&) const = default;
  };

  Form() = default;
  explicit Form(Kind kind, std::vector<size_t> dots = {}, std::vector<Spelled> spelled = {});

  static std::string_view KindName(Kind kind) { return kKindNames.at(static_cast<size_t>(kind)); }

  Kind kind() const { return detail_ ? detail_->kind : Kind::kBytes; }
  bool is_parsed() const { return kind() != Kind::kBytes; }
  bool is_json() const { return kind() == Kind::kList || kind() == Kind::kMapping; }
  bool is_empty_mapping() const { return kind() == Kind::kEmptyMapping; }
  // Where the key has dots that are part of a name, ascending. Every other dot is a step down.
  const std::vector<size_t>& dots() const;
  bool IsStep(size_t dot) const;
  // Ascending. They are as secret as the entry's text.
  const std::vector<Spelled>& spelled() const;

  bool operator==(const Form& other) const;

 private:
  struct Detail {
    Kind kind = Kind::kBytes;
    std::vector<size_t> dots;
    std::vector<Spelled> spelled;
  };

  // Nearly all entries have only a kind, and point to a constant for it.
  std::shared_ptr<const Detail> detail_;
};

// An entry's text: a scalar as written, nothing for null, and otherwise compact JSON.
std::string FlatText(const Node& node);
Form FormOf(const Node& node, std::vector<size_t> dots = {});
// The reverse of those two, without names and lines.
Result<Node> NodeOf(std::string_view text, const Form& form, const Limits& limits);

// The names that lead to `key`. They point into it.
std::vector<std::string_view> PathOf(std::string_view key, const Form& form);
// Adds the place of each dot of `name`, which starts at `offset` in a key.
void AddDots(std::string_view name, size_t offset, std::vector<size_t>& dots);

// `no` or `off`, in any letter case: strings to YAML 1.2, and false to most other readers.
bool IsNoOrOff(std::string_view text);

// Differs for two parsed entries with one key and text whose forms differ. Empty for bytes, and for
// what that text would be in YAML without quotes. Of a secret, never shown or stored.
std::string FormStamp(std::string_view text, const Form& form);

}  // namespace hotconf
