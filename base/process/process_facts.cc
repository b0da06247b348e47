#include "base/process/process_facts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "base/core/files.h"
#include "base/core/text.h"

namespace hotconf {

std::string ReadProc(pid_t pid, std::string_view file) {
  Result<std::string> text = ReadFile(fmt::format("/proc/{}/{}", pid, file), 2 * kMiB);
  return text.ok() ? *std::move(text) : "";
}

ProcessFacts FactsOf(pid_t pid) {
  const std::string stat = ReadProc(pid, "stat");
  const size_t name_start = stat.find('(') + 1;
  const size_t name_end = stat.rfind(')');
  if (name_end == std::string::npos) return {};
  const std::vector<std::string_view> rest = Split(std::string_view(stat).substr(name_end), ' ');
  const auto field = [&](size_t number) -> int64_t {  // As proc(5) numbers them.
    return number - 2 < rest.size() ? std::strtoll(rest[number - 2].data(), nullptr, 10) : 0;
  };
  return {.name = stat.substr(name_start, name_end - name_start),
          // A first thread that has ended shows as Z while the others run.
          .zombie = rest.size() > 1 && rest[1] == "Z" && field(20) <= 1,
          .parent = static_cast<pid_t>(field(4)),
          .group = static_cast<pid_t>(field(5)),
          .start_ticks = static_cast<uint64_t>(field(22)),
          .blocked = static_cast<uint64_t>(field(32)),
          .ignored = static_cast<uint64_t>(field(33)),
          .caught = static_cast<uint64_t>(field(34))};
}

pid_t ListedPid(int pidfd) {
  constexpr std::string_view kLabel = "\nPid:";
  const Result<std::string> info = ReadFile(fmt::format("/proc/self/fdinfo/{}", pidfd), 4 * kKiB);
  const size_t at = info.ok() ? info->find(kLabel) : std::string::npos;
  return at == std::string::npos ? 0 : std::max(0, std::atoi(&(*info)[at + kLabel.size()]));
}

}  // namespace hotconf
