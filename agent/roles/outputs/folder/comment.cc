#include "agent/roles/outputs/folder/comment.h"

#include "base/core/json.h"

namespace hotconf::folder {

// In ASCII, as YAML takes some other characters for the end of the line.
std::string AsComment(const Json& json) {
  return "# " + json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

Result<Json> ParseComment(std::string_view text) {
  return ParseJson(text.substr(text.starts_with('#') ? 1 : 0));
}

}  // namespace hotconf::folder
