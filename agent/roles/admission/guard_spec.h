#pragma once

#include <string>
#include <vector>

#include "agent/engine/reload/source_spec.h"
#include "agent/role/role.h"
#include "base/document/reader.h"
#include "config/verdict.h"

namespace hotconf::guard {

// One item of `admission.guards`: the sources and schema of another agent.
struct GuardSpec {
  std::string name;  // "admission.guards[0]".
  std::vector<SourceSpec> sources;
  RulesPtr rules;
  std::string schema_identity;  // Changes with the schema's name or text.

  // Whether the two read the same sources and judge them alike.
  bool SameAs(const GuardSpec& other) const;
};

// Reports mistakes through `list`. Reads the schema files.
std::vector<GuardSpec> ReadGuards(const Reader& list, const PlanContext& context);

}  // namespace hotconf::guard
