#include "watchers/remote/server.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>
#include <vector>

#include "base/core/text.h"
#include "base/http_client/tls_settings.h"

namespace hotconf::remote {

net::Request Transport::RequestTo(std::string url) const {
  return {.url = std::move(url), .timeout = timeout, .max_bytes = kMiB, .tls = tls};
}

Transport ReadTransport(const Reader& place, const std::filesystem::path& base,
                        std::span<const std::string> addresses) {
  const Reader tls = place["tls"];
  tls.Only({"caFile", "certFile", "keyFile", "serverName", "insecureSkipVerify"});
  const auto plain = [](const std::string& url) { return ToLower(url).starts_with("http:"); };
  if (tls.present() && std::ranges::any_of(addresses, plain)) {
    tls.Fail("would not be used for an http:// address; write https://");
  }
  return {net::ReadTlsSettings(tls, base), place["timeout"].PositiveTime(Transport().timeout)};
}

std::string ReadAddress(const Reader& address, std::string_view fallback) {
  if (!address.present()) return std::string(fallback);
  std::string url(Trim(address.Text()));
  if (const Result<void> checked = net::CheckUrl(url); !checked.ok()) {
    address.Fail(checked.error().message);
    return "";
  }
  if (url.find_first_of("@?#") != std::string::npos) {
    address.Fail("must have no user, password or query; credentials are read from files");
    return "";
  }
  while (url.ends_with('/')) url.pop_back();
  return url;
}

std::string EncodePath(std::string_view path) {
  std::vector<std::string> names;
  for (const std::string_view name : Split(path, '/')) names.push_back(UrlEncode(name));
  return Join(names, "/");
}

std::optional<uint64_t> ParseCount(std::string_view text) {
  uint64_t count = 0;
  const auto [end, status] = std::from_chars(text.begin(), text.end(), count);
  return status == std::errc() && end == text.end() ? std::optional(count) : std::nullopt;
}

std::string_view MeaningOf(std::string_view text, std::span<const KnownRefusal> known) {
  const auto found = std::ranges::find_if(known, [text](const KnownRefusal& refusal) {
    return text.find(refusal.words) != std::string_view::npos;
  });
  return found != known.end() ? found->meaning : "";
}

Error Refusal(const net::Response& answer, std::span<const KnownRefusal> known) {
  std::string_view meaning = MeaningOf(answer.body, known);
  if (answer.status / 100 == 3) {
    meaning = "a redirect is not followed, so that no token goes elsewhere; give the final address";
  } else if (answer.body.find("HTTP request to an HTTPS server") != std::string::npos) {
    meaning = "it wants TLS; write https://";
  }
  const bool personal = answer.status == 400 || answer.status == 401 || answer.status == 403;
  return {fmt::format("the server answered {}{}{}", answer.status, meaning.empty() ? "" : ": ",
                      meaning),
          personal ? ErrorCode::kInvalid : ErrorCode::kUnavailable};
}

Error ForeignAnswer(std::string_view product) {
  return {fmt::format("the answer is not one of {}'s; check the address, and any proxy", product),
          ErrorCode::kUnavailable};
}

}  // namespace hotconf::remote
