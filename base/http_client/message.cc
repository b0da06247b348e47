#include "base/http_client/message.h"

#include <curl/curl.h>
#include <fmt/core.h>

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

std::optional<WallTime> Response::Date() const {
  constexpr std::time_t kLatest = 9'000'000'000;  // WallTime ends soon after.
  const std::time_t date = curl_getdate(std::string(Header("Date")).c_str(), nullptr);
  if (date < 0 || date > kLatest) return std::nullopt;
  return std::chrono::system_clock::from_time_t(date);
}

Result<std::string> ReadTokenFile(const std::filesystem::path& path, std::string_view what) {
  const Result<std::string> text = ReadFile(path, kMiB);
  if (!text.ok()) {
    return Error{fmt::format("the {} file {}", what, text.error().ToString()),
                 ErrorCode::kUnavailable};
  }
  const std::string_view token = Trim(WithoutBom(*text));
  if (token.empty() || token.find_first_of("\r\n") != std::string_view::npos) {
    return Error{
        fmt::format("the {0} file {1} must hold one {0}, on one line", what, path.string()),
        ErrorCode::kUnavailable};
  }
  return std::string(token);
}

}  // namespace hotconf::net
