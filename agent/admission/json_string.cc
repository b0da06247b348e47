#include "agent/admission/json_string.h"

#include <algorithm>

#include "base/json.h"

namespace hotconf::admission {

void AppendJsonString(std::string& json, std::string_view text) {
  // Uids and label keys need no escaping, and the library costs more than the rest of the reply.
  const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, plain)) {
    json.append(1, '"').append(text).append(1, '"');
  } else {
    json += DumpJson(text);
  }
}

}  // namespace hotconf::admission
