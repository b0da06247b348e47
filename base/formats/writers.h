// The writers behind format.h. Each takes a tree whose names and text are UTF-8, and but for YAML
// and JSON a mapping.
#pragma once

#include <string>
#include <vector>

#include "base/formats/format.h"

namespace hotconf {

enum class YamlSpelling { kPortable, kAsWritten };

std::string WriteYamlFile(const Node& root, YamlSpelling spelling);
std::string WriteJsonFile(const Node& root, Errors& errors);
std::string WriteToml(const Node& root, Errors& errors);
std::string WriteIni(const Node& root, Errors& errors);
std::string WriteEnv(const Node& root, const EnvNames& names, Errors& errors);
std::string WriteProperties(const Node& root, Errors& errors);

// The key of `child`, whose parent has the key `above`. An item has that of its list.
std::string KeyOf(const Node& child, const Node& parent, const std::string& above);

struct KeyedNode {
  std::string key;
  const Node* node;
};

// All that lies below `mapping` and is no mapping itself, in order, under dotted keys.
std::vector<KeyedNode> LeavesOf(const Node& mapping);

// A float's `literal`, as JSON writes it, in the form that YAML 1.1 also takes for a float: with a
// point, and a sign in its exponent.
std::string WithPoint(std::string literal);

}  // namespace hotconf
