// Values as Go's fmt prints them, but for two things: a scalar of the tree keeps the user's
// spelling under %v, and a missing key is a fault. These throw Fault.
#pragma once

#include <span>
#include <string_view>

#include "agent/roles/outputs/go_template/run.h"

namespace hotconf::go_template {

// What an action prints for null.
inline constexpr std::string_view kNoValue = "<no value>";

void PrintAction(const Value& value, Run& run, Buffer& out);
void Print(std::span<const Value> values, Run& run, Buffer& out);
void Println(std::span<const Value> values, Run& run, Buffer& out);
// As in Go, a mistake in `format` is no fault: it is written into the text, as %!d(string=a).
void Printf(std::string_view format, std::span<const Value> values, Run& run, Buffer& out);

}  // namespace hotconf::go_template
