#include "base/http_server/message.h"

#include <algorithm>
#include <charconv>

#include "base/core/text.h"

namespace hotconf::http {

std::string_view Request::Header(std::string_view name) const {
  for (std::string_view rest = fields; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    if (line.size() > name.size() && line[name.size()] == ':' &&
        EqualsIgnoringCase(line.substr(0, name.size()), name)) {
      return line.substr(name.size() + 1);
    }
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  return {};
}

std::string_view Request::MediaType() const {
  const std::string_view type = Header("Content-Type");
  return Trim(type.substr(0, type.find(';')));
}

std::optional<std::string> Request::Query(std::string_view name) const {
  for (const std::string_view parameter : Split(query, '&')) {
    const std::string_view key = parameter.substr(0, parameter.find('='));
    if (PercentDecode(key) != name) continue;
    std::string value(parameter.substr(std::min(key.size() + 1, parameter.size())));
    std::ranges::replace(value, '+', ' ');
    return PercentDecode(value).value_or(value);
  }
  return std::nullopt;
}

Response JsonResponse(int status, std::string json) {
  return {.status = status, .content_type = "application/json", .body = std::move(json)};
}

Response TextResponse(int status, std::string_view line) {
  return {.status = status,
          .content_type = "text/plain; charset=utf-8",
          .body = std::string(line) + "\n",
          .headers = {{"X-Content-Type-Options", "nosniff"}}};
}

std::optional<std::string> PercentDecode(std::string_view text) {
  std::string decoded;
  for (size_t at = text.find('%'); at != std::string_view::npos; at = text.find('%')) {
    if (text.size() < at + 3) return std::nullopt;
    const char* const digits = text.data() + at + 1;
    unsigned char byte = 0;
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) return std::nullopt;
    decoded.append(text.substr(0, at)).push_back(static_cast<char>(byte));
    text.remove_prefix(at + 3);
  }
  decoded.append(text);
  return decoded;
}

}  // namespace hotconf::http
