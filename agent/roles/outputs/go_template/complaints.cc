#include "agent/roles/outputs/go_template/complaints.h"

#include <fmt/core.h>

#include <array>

#include "agent/roles/outputs/go_template/fault.h"

namespace hotconf::go_template {

std::string_view KindName(const Value& value) {
  constexpr std::array<std::string_view, 7> kNames = {
      "null", "a boolean", "an integer", "a float", "a string", "a list", "a mapping"};
  return kNames.at(static_cast<size_t>(value.kind));
}

void RefuseMissing(const Run& run, const Value& value) {
  if (!value.missing) return;
  Fail("is missing; where a key may be absent, use hasKey, get or dig", run.KeyOf(value));
}

void Mismatch(const Run& run, const Value& value, std::string_view user, std::string_view wanted) {
  RefuseMissing(run, value);
  Fail(fmt::format("{} needs {}, not {}", user, wanted, KindName(value)), run.KeyOf(value));
}

}  // namespace hotconf::go_template
