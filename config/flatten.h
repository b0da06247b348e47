// Turns parsed YAML into entries: plain mappings, and ConfigMap and Secret manifests.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/document/document.h"
#include "config/source_object.h"

namespace hotconf {

// Dotted keys. A scalar keeps its text, null is empty, and a list is one entry of compact JSON.
// A key that two places lead to is an error that names both lines.
std::vector<RawEntry> Flatten(const std::vector<const Node*>& mappings, const Limits& limits,
                              Errors& errors);

struct Manifest {
  SourceObject object;
  std::map<std::string, std::string> labels;
};

struct SortedDocuments {
  std::vector<Manifest> manifests;  // ConfigMaps and Secrets, also from within Lists.
  std::vector<const Node*> others;
};

SortedDocuments SortDocuments(const std::vector<Node>& documents, Errors& errors);

}  // namespace hotconf
