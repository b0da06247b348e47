#include "base/core/host.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <mutex>

#include "base/core/files.h"
#include "base/core/hash.h"
#include "base/core/text.h"

namespace hotconf {

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string NewInstanceName() { return HostName() + "_" + RandomHex(4); }

const std::string& BootId() {
  static const std::string kUnknown;
  static std::mutex mutex;
  static std::string id;  // Set once, by the first read that works.
  const std::lock_guard lock(mutex);
  if (id.empty()) {
    const Result<std::string> text = ReadFile("/proc/sys/kernel/random/boot_id", kKiB);
    if (text.ok()) id = Trim(*text);
  }
  return id.empty() ? kUnknown : id;
}

std::string EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace hotconf
