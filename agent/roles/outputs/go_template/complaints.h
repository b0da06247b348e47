// The faults of a value. They name its key and its kind, never its content, and throw Fault.
#pragma once

#include <string_view>

#include "agent/roles/outputs/go_template/run.h"

namespace hotconf::go_template {

// Such as "a mapping".
std::string_view KindName(const Value& value);
// Does nothing unless `value` stands for a key that is not there.
void RefuseMissing(const Run& run, const Value& value);
// `user` needs `wanted`, and has been given `value`.
[[noreturn]] void Mismatch(const Run& run, const Value& value, std::string_view user,
                           std::string_view wanted);

}  // namespace hotconf::go_template
