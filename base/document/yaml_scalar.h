// From a scalar as yaml-cpp reports it to a Node: applies its tag, and mends what was misread.
#pragma once

#include <string>
#include <string_view>

#include "base/document/document.h"

namespace hotconf {

// `source` is the text from the scalar's mark on. The node has no line.
Node YamlScalarNode(std::string_view source, std::string_view tag, const std::string& value);

// Whether a list or mapping means the same without `tag`.
bool IsPlainCollectionTag(Node::Kind kind, std::string_view tag);

}  // namespace hotconf
