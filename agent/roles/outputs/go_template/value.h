#pragma once

#include <cstdint>
#include <string_view>

#include "base/document/document.h"

namespace hotconf::go_template {

struct Member;

// What a pipeline gives. It owns nothing: its text and members belong to the tree, the template
// or the Run.
struct Value {
  enum class Kind : unsigned char { kNil, kBool, kInt, kFloat, kString, kList, kMap };

  Kind kind = Kind::kNil;
  bool confidential = false;  // It was made from a confidential node, so no error may quote it.
  bool is_byte = false;       // An integer that `index` took from a string: Go's uint8.
  bool missing = false;       // A nil that stands for the member `text`, which `node` lacks.
  int64_t integer = 0;        // Also of a boolean.
  double real = 0;
  std::string_view text;            // A string's content, or how the user spelled another scalar.
  const Node* node = nullptr;       // Its place in the tree, if it has one.
  const Member* members = nullptr;  // Of a list or mapping without `node`. See Run::Members().
  size_t size = 0;                  // Of a list or mapping.

  static Value Bool(bool truth) { return {.kind = Kind::kBool, .integer = truth ? 1 : 0}; }
  static Value Int(int64_t number) { return {.kind = Kind::kInt, .integer = number}; }
  static Value Float(double number) { return {.kind = Kind::kFloat, .real = number}; }
  static Value String(std::string_view content) { return {.kind = Kind::kString, .text = content}; }

  bool is_nil() const { return kind == Kind::kNil; }
  bool is_int() const { return kind == Kind::kInt; }
  bool is_string() const { return kind == Kind::kString; }
  bool is_list() const { return kind == Kind::kList; }
  bool is_map() const { return kind == Kind::kMap; }
  bool has_members() const { return is_list() || is_map(); }
  // Neither nil, false, zero nor empty.
  bool truth() const {
    return is_string() ? !text.empty() : integer != 0 || real != 0 || size != 0;
  }
};

// Of a mapping, whose members are sorted by name, or of a list, where they have none.
struct Member {
  std::string_view name;
  Value value;
};

}  // namespace hotconf::go_template
