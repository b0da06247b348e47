#pragma once

#include "agent/roles/outputs/go_template/run.h"
#include "agent/roles/outputs/go_template/syntax.h"
#include "agent/roles/outputs/go_template/template.h"

namespace hotconf::go_template {

// Gives `text` and `confidential`; `run` knows the rest. Throws Fault.
Filled Evaluate(const Program& program, const Value& dot, Run& run);

}  // namespace hotconf::go_template
