#pragma once

#include <string>
#include <string_view>

#include "base/core/result.h"
#include "config/source_object.h"

namespace hotconf {

// Fills {key}, {name}, {namespace}, {kind}, {annotation:NAME[:FALLBACK]} and
// {folder:NAME:ROOT[:START]} in `pattern`.
// Refuses a result that is absolute or has a ".." part, and drops empty and "." parts.
Result<std::string> ExpandKeyTemplate(std::string_view pattern, const SourceObject& object,
                                      std::string_view key);

// Finds the mistakes that do not depend on an object.
Result<void> CheckKeyTemplate(std::string_view pattern);
// Of a pattern that has passed that check.
bool ReadsAnnotations(std::string_view pattern);

}  // namespace hotconf
