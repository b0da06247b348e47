#include "base/http_client/message.h"

#include <curl/curl.h>

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "base/core/text.h"

namespace hotconf::net {

std::string_view Response::Header(std::string_view name) const {
  const auto found = std::ranges::find_if(
      headers, [name](const auto& header) { return EqualsIgnoringCase(header.first, name); });
  return found == headers.end() ? std::string_view() : found->second;
}

Duration Response::RetryAfter() const {
  // One mistaken header must not stop a source for good.
  constexpr int64_t kLongestSeconds = 3600;
  const std::string text(Header("Retry-After"));
  int64_t seconds = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, seconds).ptr != end) {
    seconds = curl_getdate(text.c_str(), nullptr) - std::chrono::system_clock::to_time_t(WallNow());
  }
  return std::chrono::seconds(std::clamp<int64_t>(seconds, 0, kLongestSeconds));
}

Result<std::string> ReadTokenFile(const std::filesystem::path& path) {
  const Result<std::string> text = ReadFile(path, kMiB);
  if (!text.ok()) {
    return Error{"the token file " + text.error().ToString(), ErrorCode::kUnavailable};
  }
  const std::string_view token = Trim(WithoutBom(*text));
  if (token.empty() || token.find_first_of("\r\n") != std::string_view::npos) {
    return Error{"the token file " + path.string() + " must hold one token, on one line",
                 ErrorCode::kUnavailable};
  }
  return std::string(token);
}

}  // namespace hotconf::net
