// What a file source would take from a ConfigMap or Secret manifest, but the API server would not.
// Pure. No error quotes a value.
#pragma once

#include "config/flatten.h"

namespace hotconf {

// Refuses values, labels and annotations that kubectl would read as numbers or booleans, in the
// ConfigMaps and Secrets that `document` is or lists.
void CheckQuoting(const Node& document, Errors& errors);

// Refuses keys that the API server would, and content past its size limit.
void CheckStorable(const SourceObject& object, Errors& errors);

}  // namespace hotconf
