// The `outputs` role: gets each generation to other programs, as files and as calls.
//
//   content.h    in the verdict, turns a snapshot into each output's files
//   placer.h     stages them, runs `check`, and puts them in place
//   output.h     then notifies, restarts (restarter.h) and verifies (prover.h)
//   record.h     what of that must outlast the process
#pragma once

#include "agent/role/role.h"

namespace hotconf::outputs {

Feature MakeFeature();

}  // namespace hotconf::outputs
