#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"
#include "base/core/time.h"
#include "base/document/document.h"

namespace hotconf {

// Reads typed settings from a place in a document. A wrong one adds an error, with its line and
// its path as the key, and yields the fallback, so one pass reports every mistake:
//
//   section.Only({"listen", "timeout"});
//   options.listen = section.Required("listen").Text();
//   options.timeout = section["timeout"].Time(5s);
//
// A missing member and a null one are both absent. Quotes around a number or boolean are fine.
// The document and the errors must outlive the Reader.
class Reader {
 public:
  Reader(const Node& node, Errors& errors, std::string path = "")
      : Reader(&node, &errors, std::move(path), node.line) {}

  bool present() const { return node_ != nullptr && !node_->is_null(); }
  // The null node, if absent.
  const Node& node() const;
  // Its key in the mapping that holds it.
  const std::string& name() const { return node().name; }
  const std::string& path() const { return path_; }
  int line() const { return line_; }

  // Reads `other` as if it stood in this place.
  Reader With(const Node& other) const { return {&other, errors_, path_, line_}; }
  // A member, which may be absent. Reading one from what is not a mapping is an error.
  Reader operator[](std::string_view key) const;
  // The same, but an error if this is present and the member is not.
  Reader Required(std::string_view key) const;
  // Refuses other keys, naming the nearest of these.
  void Only(std::initializer_list<std::string_view> keys) const { Only(std::span(keys)); }
  void Only(std::span<const std::string_view> keys) const;
  // Of a mapping, and of a list. None if absent.
  std::vector<Reader> Members() const;
  std::vector<Reader> Items() const;

  std::string Text(std::string_view fallback = "") const;
  std::string OneOf(std::span<const std::string_view> choices,
                    std::string_view fallback = "") const;
  std::string OneOf(std::initializer_list<std::string_view> choices,
                    std::string_view fallback = "") const {
    return OneOf(std::span(choices), fallback);
  }
  bool Bool(bool fallback = false) const;
  // The bounds hold for what is written, not for the fallback.
  int64_t Int(int64_t fallback = 0, int64_t min = std::numeric_limits<int64_t>::min(),
              int64_t max = std::numeric_limits<int64_t>::max()) const;
  // A duration that is not negative, such as 30s.
  Duration Time(Duration fallback = {}) const;
  // The same, but above zero.
  Duration PositiveTime(Duration fallback) const;
  // A count or number of bytes above zero, such as 1000 or 16Mi.
  size_t Size(size_t fallback) const;
  // Normalised, and starting at `base` if relative. Empty if absent.
  std::filesystem::path Path(const std::filesystem::path& base) const;
  std::vector<std::string> Texts() const;
  std::map<std::string, std::string> TextMap() const;

  // Adds an error at this place.
  void Fail(std::string message) const;

 private:
  Reader(const Node* node, Errors* errors, std::string path, int line)
      : node_(node), errors_(errors), path_(std::move(path)), line_(line) {}

  // False if absent; false with an error if of another kind.
  bool Is(Node::Kind kind) const;
  Reader Member(const Node* member, std::string_view key) const;
  template <typename T>
  T Parsed(Result<T> (*parse)(std::string_view), T fallback) const;

  const Node* node_;
  Errors* errors_;
  std::string path_;
  int line_;  // Its own, or that of the nearest place above that exists.
};

}  // namespace hotconf
