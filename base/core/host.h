// What the process is told of where it runs. Any thread.
#pragma once

#include <string>

namespace hotconf {

// In a pod, this is the pod's name.
std::string HostName();
// The host's name and a random suffix, which tells this process from others there.
std::string NewInstanceName();
// Differs from each boot of the machine to the next. Empty if it cannot be read.
const std::string& BootId();
// Empty if it is not set.
std::string EnvironmentVariable(const char* name);

}  // namespace hotconf
