// JSON for cold paths. Slow to compile: headers include base/core/json_fwd.h instead.
#pragma once

#include <initializer_list>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/core/json_fwd.h"
#include "base/core/result.h"

namespace hotconf {

// The error gives the line, and never quotes the text.
Result<Json> ParseJson(std::string_view text, int max_depth = 200);

// Compact unless `indent` is 0 or more. Bytes that are not UTF-8 become U+FFFD.
std::string DumpJson(const Json& json, int indent = -1);

// The member at `path`, or null if any step is missing.
const Json& JsonAt(const Json& json, std::initializer_list<std::string_view> path);
// The string at `path`, or "" if there is none.
std::string JsonText(const Json& json, std::initializer_list<std::string_view> path);

// {"key", "source", "line" where known, "message"}, as in every report.
Json ToJson(const Error& error);
Json ToJson(const Errors& errors);
Error ErrorFromJson(const Json& json);

}  // namespace hotconf
