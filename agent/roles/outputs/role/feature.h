// The `outputs` role: gets each generation to other programs, as files and as calls.
//
//   content.h          in the verdict, turns a snapshot into each output's files
//   ../delivery        decides what is to be done about them, and what may be said
//   output.h           does it: folder_writer.h for the disk, ../../action for the program
//   record_file.h      what of that must outlast the process
#pragma once

#include "agent/role/role.h"

namespace hotconf::outputs {

Feature MakeFeature();

}  // namespace hotconf::outputs
