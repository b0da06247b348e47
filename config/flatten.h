// Turns parsed documents into entries: plain mappings, and ConfigMap and Secret manifests.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/document/document.h"
#include "config/source_object.h"

namespace hotconf {

// Dotted keys. A scalar keeps its text, null is empty, and a list is one entry of compact JSON.
// A key that two places lead to is an error that names both lines. A mapping whose key
// `keeps_whole` picks is one entry, as a list is.
using KeyFilter = std::function<bool(std::string_view key)>;
std::vector<RawEntry> Flatten(const std::vector<const Node*>& mappings,
                              const KeyFilter& keeps_whole, const Limits& limits, Errors& errors);

// Spring keeps the settings of several profiles in one file, a document for each, and picks among
// them by what hotconf cannot see. If `entries` are of such documents, that replaces the `errors`
// of flattening them.
void RefuseProfiles(const std::vector<RawEntry>& entries, Errors& errors);

struct Manifest {
  SourceObject object;
  std::map<std::string, std::string> labels;
  const Node* node = nullptr;  // Within the documents that were sorted.
};

struct SortedDocuments {
  std::vector<Manifest> manifests;  // ConfigMaps and Secrets, also from within Lists.
  std::vector<const Node*> others;
};

SortedDocuments SortDocuments(const std::vector<Node>& documents, Errors& errors);

}  // namespace hotconf
