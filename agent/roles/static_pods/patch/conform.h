#pragma once

#include <set>
#include <string>

#include "agent/roles/static_pods/patch/field_table.h"
#include "base/core/json.h"
#include "base/core/result.h"

namespace hotconf::patch {

struct Conformed {
  Json value;
  Errors errors;                  // Values of the wrong type, keyed by their paths.
  std::set<std::string> unknown;  // Fields that the table lacks, as "Container.imagee".
};

// `value` as Go would write it after reading it into `field`'s type: empty fields left out,
// required ones filled in and quantities canonical. Two objects mean the same if they conform to
// the same value. Unknown fields are dropped unless they are in `keep`. Pure.
Conformed Conform(const Json& value, const Field& field, const std::set<std::string>& keep = {});

// The same, keeping every unknown field.
Conformed ConformKeepingUnknown(const Json& value, const Field& field);

}  // namespace hotconf::patch
