#pragma once

#include <string>

#include "base/document/document.h"

namespace hotconf::inject {

// YAML in block style and in the order of `document`. What may be a number, a boolean or a date is
// spelt as it was, and what was a string stays one, so each reader takes it as it did. Pure.
std::string ManifestText(const Node& document);

}  // namespace hotconf::inject
