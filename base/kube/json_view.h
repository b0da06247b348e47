// Fast, forgiving access to the API server's JSON, for decoders that keep a few fields.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/core/result.h"

namespace hotconf::kube {

// A place in a parsed text. What is missing, null or of another type reads as empty, so paths
// chain: `object["metadata"]["labels"].TextMap()`. It and its string_views borrow from the parser.
class JsonView {
 public:
  using Handle = std::array<uintptr_t, 2>;

  JsonView() = default;
  explicit JsonView(Handle handle) : handle_(handle) {}

  bool present() const;
  JsonView operator[](std::string_view key) const;

  std::string_view Text() const;
  bool Bool() const;
  int64_t Int(int64_t fallback = 0) const;
  std::vector<JsonView> Items() const;
  std::vector<std::pair<std::string_view, JsonView>> Members() const;
  std::map<std::string, std::string> TextMap() const;
  // Compact JSON, for a part that another reader takes over. "null" if missing.
  std::string ToJsonText() const;

 private:
  Handle handle_{};  // A simdjson element, whose header is slow to compile; zero if missing.
};

// One thread at a time.
class JsonParser {
 public:
  JsonParser();
  ~JsonParser();

  // The view lasts until the next Parse(). The error never quotes the text.
  Result<JsonView> Parse(std::string_view text);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hotconf::kube
