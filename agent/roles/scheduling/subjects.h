// Pods and Nodes, cut down to what a policy looks at.
#pragma once

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/document/reader.h"
#include "base/kube/selector.h"

namespace hotconf::scheduling {

// On a Node: the keys of the `deschedule` labels that hotconf wrote, with commas between them.
// Nothing else would tell them from other labels once their policy is gone.
inline constexpr std::string_view kDescheduleAnnotation = "hotconf/deschedule-labels";

struct Pod {
  std::string ns = "default";
  std::string name;
  std::string uid;
  Labels labels;

  // From a manifest. Other members than these are not looked at.
  static Pod Read(const Reader& manifest);
  // "namespace/name".
  std::string Id() const { return ns + "/" + name; }
};

// A node that is offered for a pod. It borrows its text.
struct Candidate {
  std::string_view name;
  LabelRefs labels;
  bool known = true;  // False if it was given by name alone and is not in the Node cache.
};

// For a loop that is at `nodes[at]`: has the CPU fetch the labels that it will need next. They are
// scattered in memory, and waiting for each would cost more than judging it.
void PrefetchAfter(std::span<const Candidate> nodes, size_t at);

// A Node, with all its text in one block so that judging thousands stays in the CPU's cache.
class KnownNode {
 public:
  KnownNode(std::string_view name, const Labels& labels, std::string_view deschedule_keys = "");
  // From a manifest.
  static KnownNode Read(const Reader& manifest);

  std::string_view name() const { return name_; }
  // In order of key.
  LabelRefs labels() const { return labels_; }
  // The value of kDescheduleAnnotation.
  std::string_view deschedule_keys() const { return deschedule_keys_; }
  Candidate candidate() const { return {name_, labels_}; }

  bool operator==(const KnownNode& other) const {
    return name_ == other.name_ && labels_ == other.labels_ &&
           deschedule_keys_ == other.deschedule_keys_;
  }

 private:
  std::shared_ptr<const std::string> text_;  // What the views point into.
  std::string_view name_;
  std::vector<LabelRef> labels_;
  std::string_view deschedule_keys_;
};

// All Nodes at one moment. Immutable, so any thread may read it.
class NodeIndex {
 public:
  using Nodes = std::vector<std::shared_ptr<const KnownNode>>;

  explicit NodeIndex(Nodes nodes = {});
  NodeIndex(NodeIndex&&) = default;
  NodeIndex& operator=(NodeIndex&&) = delete;  // The table cannot change its arena.

  const Nodes& all() const { return nodes_; }
  // Every node, in the order given. They borrow from this index.
  std::vector<Candidate> Candidates() const;
  // Borrows `name`, and the labels from this index.
  Candidate Find(std::string_view name) const;

 private:
  Nodes nodes_;
  // Keeps the table and its names together, so that thousands of look-ups stay in the CPU's cache.
  std::unique_ptr<std::pmr::memory_resource> arena_;
  std::pmr::unordered_map<std::string_view, LabelRefs> labels_;
};

}  // namespace hotconf::scheduling
