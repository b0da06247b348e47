#include "agent/role/command.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "base/core/json.h"
#include "base/core/text.h"
#include "base/document/scalars.h"

namespace hotconf {
namespace {

void PrintFindings(std::string_view kind, const Errors& findings) {
  for (const Error& finding : findings) {
    fmt::print(stderr, "{}: {}\n", kind, Printable(finding.ToString()));
  }
}

}  // namespace

bool Arguments::json() const { return std::ranges::count(All("--output"), "json") > 0; }

Flag OutputFlag() {
  return {.names = "-o,--output",
          .value_name = "FORMAT",
          .help = "text for people (the default), or json for programs",
          .choices = {"text", "json"}};
}

std::string Arguments::Text(std::string_view flag, std::string_view fallback) const {
  const auto found = given_.find(flag);
  return found == given_.end() ? std::string(fallback) : found->second.back();
}

std::vector<std::string> Arguments::All(std::string_view flag) const {
  const auto found = given_.find(flag);
  return found == given_.end() ? std::vector<std::string>() : found->second;
}

Result<uint64_t> Arguments::Number(std::string_view flag, uint64_t fallback) const {
  if (!Has(flag)) return fallback;
  const Result<int64_t> number = ParseInt64(Text(flag));
  if (!number.ok() || *number < 0) return Error{"must be a whole number, 0 or more"}.In(flag);
  return static_cast<uint64_t>(*number);
}

Result<Duration> Arguments::Time(std::string_view flag, Duration fallback) const {
  if (!Has(flag)) return fallback;
  Result<Duration> time = ParseDuration(Text(flag));
  if (!time.ok()) return time.error().In(flag);
  if (*time < Duration::zero()) return Error{"must not be negative"}.In(flag);
  return time;
}

ExitCode Fail(const Errors& errors, ExitCode code) {
  PrintFindings("error", errors);
  return code;
}

void PrintWarnings(const Errors& warnings) { PrintFindings("warning", warnings); }

void PrintJson(const Json& json) { fmt::print("{}\n", DumpJson(json, 2)); }

void PrintTable(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], Printable(row[i]).size());
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      line += fmt::format("{:{}}", Printable(row[i]), widths[i] + 2);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print("{}\n", line);
  }
}

}  // namespace hotconf
