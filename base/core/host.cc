#include "base/core/host.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "base/core/hash.h"

namespace hotconf {

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string NewInstanceName() { return HostName() + "_" + RandomHex(4); }

std::string EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace hotconf
