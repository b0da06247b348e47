#include "base/document/document_builder.h"

#include <fmt/core.h>

#include <unordered_map>
#include <unordered_set>

#include "base/core/text.h"

namespace hotconf {

void DocumentBuilder::Leaf(Node node, Anchor anchor) {
  Admit(node);
  if (!failed()) Attach(std::move(node), anchor);
}

void DocumentBuilder::Open(Node node, Anchor anchor) {
  Admit(node);
  if (open_.size() >= limits_.depth) {
    Fail(OverLimit("nests deeper", "depth", limits_.depth), node.line);
  }
  if (!failed()) open_.push_back({.node = std::move(node), .anchor = anchor});
}

void DocumentBuilder::Close() {
  if (failed()) return;
  OpenNode closed = std::move(open_.back());
  open_.pop_back();
  if (closed.node.is_map()) FinishMap(closed);
  if (!failed()) Attach(std::move(closed.node), closed.anchor);
}

void DocumentBuilder::Alias(Anchor anchor, int line) {
  const auto target = anchors_.find(anchor);
  if (target == anchors_.end()) {
    Fail({"an alias stands inside its own anchor, so it would never end"}, line);
    return;
  }
  CountCopy(target->second, open_.size(), line);
  if (failed()) return;
  Node copy = target->second;
  copy.line = line;
  Attach(std::move(copy), 0);
}

void DocumentBuilder::Fail(Error error, int line) {
  if (failed()) return;
  error.line = line;
  error_ = std::move(error);
}

bool DocumentBuilder::expects_key() const {
  return !open_.empty() && open_.back().node.is_map() && !open_.back().key;
}

Result<std::vector<Node>> DocumentBuilder::Finish() && {
  if (error_) return *std::move(error_);
  return std::move(documents_);
}

void DocumentBuilder::Admit(const Node& node) {
  const int line = node.line;
  if (node.tagged && syntax_ == Syntax::kYaml) Fail(UnknownTag(line), line);
  if (++nodes_ > limits_.nodes) Fail(OverLimit("has more values", "nodes", limits_.nodes), line);
}

void DocumentBuilder::CountCopy(const Node& node, size_t depth, int line) {
  copied_bytes_ += node.name.size() + node.text.size();
  if (++copied_nodes_ > limits_.alias_nodes) {
    Fail(OverLimit("its aliases expand to more values", "aliasNodes", limits_.alias_nodes), line);
  } else if (copied_bytes_ > limits_.entry_bytes) {
    Fail(OverLimit("its aliases expand to more bytes", "entryBytes", limits_.entry_bytes), line);
  } else if (depth > limits_.depth) {
    Fail(OverLimit("nests deeper", "depth", limits_.depth), line);
  }
  for (const Node& child : node.children) {
    if (failed()) return;
    CountCopy(child, depth + 1, line);
  }
}

void DocumentBuilder::Attach(Node node, Anchor anchor) {
  if (anchor != 0) {
    CountCopy(node, 0, node.line);
    if (failed()) return;
    anchors_[anchor] = node;
  }
  if (open_.empty()) {
    anchors_.clear();
    if (++document_count_ > limits_.documents) {
      Fail(OverLimit("has more documents", "documents", limits_.documents), node.line);
    }
    if (!node.is_null()) documents_.push_back(std::move(node));
    return;
  }
  OpenNode& parent = open_.back();
  if (parent.node.is_list()) {
    parent.node.children.push_back(std::move(node));
  } else if (parent.key) {
    Node key = *std::exchange(parent.key, std::nullopt);
    if (key.text == "<<" && !key.quoted) {
      Merge(parent, std::move(node), key.line);
      return;
    }
    node.name = std::move(key.text);
    node.line = key.line;
    node.tagged = node.tagged || key.tagged;
    parent.node.children.push_back(std::move(node));
  } else if (node.is_scalar()) {
    parent.key = std::move(node);
  } else {
    Fail({"a key must be text, not null, a list or a mapping; put it, or a value that starts with "
          "{{, in quotes"},
         node.line);
  }
}

void DocumentBuilder::Merge(OpenNode& map, Node from, int line) {
  map.node.tagged = map.node.tagged || from.tagged;
  if (from.is_list()) {
    for (Node& item : from.children) Merge(map, std::move(item), line);
  } else if (from.is_map()) {
    std::unordered_set<std::string> earlier;
    if (syntax_ == Syntax::kMixedYaml) {
      for (const Node& member : map.node.children) earlier.insert(member.name);
    }
    // YAML lets a key that stands before `<<` win, and kubectl the merged one. So it is repeated.
    for (Node& member : from.children) {
      (earlier.contains(member.name) ? map.node.children : map.merged).push_back(std::move(member));
    }
  } else {
    Fail({"the merge key << needs a mapping or a list of mappings"}, line);
  }
}

void DocumentBuilder::FinishMap(OpenNode& map) {
  if (syntax_ != Syntax::kMixedYaml) {
    if (const std::optional<Error> repeated = RepeatedKey(map.node)) {
      return Fail(*repeated, repeated->line);
    }
  }
  if (map.merged.empty()) return;
  std::vector<Node>& members = map.node.children;
  members.reserve(members.size() + map.merged.size());  // So that the views below stay valid.
  std::unordered_set<std::string_view> names;
  for (const Node& member : members) names.insert(member.name);
  for (Node& member : map.merged) {
    if (names.contains(member.name)) continue;
    members.push_back(std::move(member));
    names.insert(members.back().name);
  }
}

Error UnknownTag(int line) {
  // The tag is not shown: it may be a password that starts with `!`.
  return {.message =
              "has a YAML tag (a word that starts with `!`), which hotconf cannot apply; "
              "if the `!` is part of the value, put the value in quotes",
          .line = line};
}

std::optional<Error> RepeatedKey(const Node& node) {
  if (!node.is_map()) return std::nullopt;
  std::unordered_map<std::string_view, int> lines;
  for (const Node& member : node.children) {
    if (const auto [first, added] = lines.emplace(member.name, member.line); !added) {
      return Error{.message = fmt::format("the key {} is given twice, on lines {} and {}; keep one",
                                          Quote(member.name), first->second, member.line),
                   .line = member.line};
    }
  }
  return std::nullopt;
}

}  // namespace hotconf
