#include "base/core/json.h"

#include <fmt/core.h>

#include <algorithm>

namespace hotconf {
namespace {

// The parser takes any depth, but copying and printing recurse.
bool NestsDeeperThan(std::string_view text, int max_depth) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      if (++depth > max_depth) return true;
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
  return false;
}

}  // namespace

Result<Json> ParseJson(std::string_view text, int max_depth) {
  if (NestsDeeperThan(text, max_depth)) {
    return Error{fmt::format("JSON is nested deeper than the limit of {} levels", max_depth),
                 ErrorCode::kLimit};
  }
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    const std::string_view before = text.substr(0, error.byte - 1);
    return Error{.message = fmt::format("not valid JSON at byte {}", error.byte),
                 .line = 1 + static_cast<int>(std::ranges::count(before, '\n'))};
  } catch (const Json::out_of_range&) {
    return Error{"not valid JSON: a number is too large"};
  }
}

std::string DumpJson(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

const Json& JsonAt(const Json& json, std::initializer_list<std::string_view> path) {
  static const Json kNull;
  const Json* at = &json;
  for (const std::string_view step : path) {
    const auto member = at->find(step);
    if (member == at->end()) return kNull;
    at = &*member;
  }
  return *at;
}

std::string JsonText(const Json& json, std::initializer_list<std::string_view> path) {
  const Json& member = JsonAt(json, path);
  return member.is_string() ? member.get<std::string>() : "";
}

Json ToJson(const Error& error) {
  Json json = {{"key", error.key}, {"source", error.source}, {"message", error.message}};
  if (error.line > 0) json["line"] = error.line;
  return json;
}

Json ToJson(const Errors& errors) {
  Json list = Json::array();
  for (const Error& error : errors) list.push_back(ToJson(error));
  return list;
}

Error ErrorFromJson(const Json& json) {
  const Json& line = JsonAt(json, {"line"});
  return {.message = JsonText(json, {"message"}),
          .source = JsonText(json, {"source"}),
          .key = JsonText(json, {"key"}),
          .line = line.is_number_integer() ? line.get<int>() : 0};
}

}  // namespace hotconf
