#include "agent/roles/scheduling/subjects.h"

#include <utility>

namespace hotconf::scheduling {

Pod Pod::Read(const Reader& manifest) {
  const Reader metadata = manifest["metadata"];
  Pod pod{.name = metadata["name"].Text(),
          .uid = metadata["uid"].Text(),
          .labels = metadata["labels"].TextMap()};
  if (std::string ns = metadata["namespace"].Text(); !ns.empty()) pod.ns = std::move(ns);
  return pod;
}

void PrefetchAfter(std::span<const Candidate> nodes, size_t at) {
  // First a node's list of labels, and once that has come, the text that it points to.
  constexpr size_t kTextLead = 4;
  constexpr size_t kListLead = 2 * kTextLead;
  if (at + kListLead >= nodes.size()) return;
  for (const LabelRef& label : nodes[at + kListLead].labels) __builtin_prefetch(&label);
  for (const LabelRef& label : nodes[at + kTextLead].labels) __builtin_prefetch(label.first.data());
}

KnownNode::KnownNode(std::string_view name, const Labels& labels,
                     std::string_view deschedule_keys) {
  std::string text(name);
  for (const auto& [key, value] : labels) text.append(key).append(value);
  text_ = std::make_shared<const std::string>(text.append(deschedule_keys));

  std::string_view rest = *text_;
  const auto take = [&rest](size_t size) {
    return std::exchange(rest, rest.substr(size)).substr(0, size);
  };
  name_ = take(name.size());
  labels_.reserve(labels.size());
  for (const auto& [key, value] : labels) {
    const std::string_view kept_key = take(key.size());
    labels_.emplace_back(kept_key, take(value.size()));
  }
  deschedule_keys_ = rest;
}

KnownNode KnownNode::Read(const Reader& manifest) {
  const Reader metadata = manifest.Required("metadata");
  return {metadata.Required("name").Text(), metadata["labels"].TextMap(),
          metadata["annotations"][kDescheduleAnnotation].Text()};
}

NodeIndex::NodeIndex(Nodes nodes)
    : nodes_(std::move(nodes)),
      arena_(std::make_unique<std::pmr::monotonic_buffer_resource>()),
      labels_(arena_.get()) {
  labels_.reserve(nodes_.size());
  for (const auto& node : nodes_) {
    const std::string_view name = node->name();
    char* const copy = static_cast<char*>(arena_->allocate(name.size(), alignof(char)));
    labels_.emplace(std::string_view(copy, name.copy(copy, name.size())), node->labels());
  }
}

std::vector<Candidate> NodeIndex::Candidates() const {
  std::vector<Candidate> candidates;
  candidates.reserve(nodes_.size());
  for (const auto& node : nodes_) candidates.push_back(node->candidate());
  return candidates;
}

Candidate NodeIndex::Find(std::string_view name) const {
  const auto found = labels_.find(name);
  if (found == labels_.end()) return {.name = name, .known = false};
  return {name, found->second};
}

}  // namespace hotconf::scheduling
