#include "base/core/json_string.h"

#include <array>

#include "base/core/json.h"

namespace hotconf {
namespace {

constexpr std::array<bool, 256> kNeedsCare = [] {
  std::array<bool, 256> table{};
  for (size_t c = 0; c < table.size(); ++c) table[c] = c < ' ' || c > '~' || c == '"' || c == '\\';
  return table;
}();

}  // namespace

void AppendJsonString(std::string& json, std::string_view text) {
  // Most text needs no escaping, and the library costs more than the rest of a reply or log line.
  bool needs_care = false;
  for (const unsigned char c : text) needs_care |= kNeedsCare[c];
  if (needs_care) {
    json += DumpJson(text);
    return;
  }
  json += '"';
  json += text;
  json += '"';
}

}  // namespace hotconf
