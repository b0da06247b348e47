// Between the parsers and document.h: events in, trees out, within limits.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/document/document.h"

namespace hotconf {

// After the first failure it ignores all events, and the parser should stop.
class DocumentBuilder {
 public:
  using Anchor = size_t;  // 0 is none.

  explicit DocumentBuilder(const Limits& limits, Syntax syntax = Syntax::kYaml)
      : limits_(limits), syntax_(syntax) {}

  // A null or a scalar.
  void Leaf(Node node, Anchor anchor = 0);
  // A list or a mapping, without its children.
  void Open(Node node, Anchor anchor = 0);
  void Close();
  void Alias(Anchor anchor, int line);
  void Fail(Error error, int line);

  bool failed() const { return error_.has_value(); }
  // Whether the next event is the key of a mapping.
  bool expects_key() const;
  const Limits& limits() const { return limits_; }
  Syntax syntax() const { return syntax_; }
  Result<std::vector<Node>> Finish() &&;

 private:
  struct OpenNode {
    Node node;
    Anchor anchor;
    std::optional<Node> key;   // Waiting for its value.
    std::vector<Node> merged;  // Members from `<<`, earliest first.
  };

  void Admit(const Node& node);
  // Counts a copy of `node`, at `depth`, against the limits on aliases.
  void CountCopy(const Node& node, size_t depth, int line);
  void Attach(Node node, Anchor anchor);
  void Merge(OpenNode& map, Node from, int line);
  void FinishMap(OpenNode& map);

  const Limits& limits_;
  Syntax syntax_;
  std::vector<OpenNode> open_;
  std::map<Anchor, Node> anchors_;
  std::vector<Node> documents_;
  size_t document_count_ = 0;
  size_t nodes_ = 0;
  size_t copied_nodes_ = 0;
  size_t copied_bytes_ = 0;
  std::optional<Error> error_;
};

Error UnknownTag(int line);
// The first key that `node` has twice, if it is a mapping.
std::optional<Error> RepeatedKey(const Node& node);

// False, leaving the builder of no use, if `text` turns out not to be JSON.
bool BuildFromJson(std::string_view text, DocumentBuilder& builder);
void BuildFromYaml(std::string_view text, DocumentBuilder& builder);

}  // namespace hotconf
