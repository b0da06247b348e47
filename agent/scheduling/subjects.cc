#include "agent/scheduling/subjects.h"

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

NodeIndex::NodeIndex(Nodes nodes) : nodes_(std::move(nodes)) {
  labels_.reserve(nodes_.size());
  for (const auto& node : nodes_) labels_.emplace(node->name(), node->labels());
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
