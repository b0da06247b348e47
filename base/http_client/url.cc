#include "base/http_client/url.h"

#include <arpa/inet.h>
#include <curl/curl.h>

#include <memory>

#include "base/core/text.h"
#include "base/http_client/message.h"

namespace hotconf::net {
namespace {

using ParsedUrl = std::unique_ptr<CURLU, decltype(&curl_url_cleanup)>;

// Null if malformed.
ParsedUrl ParseUrl(std::string_view url) {
  ParsedUrl parsed(curl_url(), curl_url_cleanup);
  if (url.find('\0') != std::string_view::npos ||
      curl_url_set(parsed.get(), CURLUPART_URL, std::string(url).c_str(),
                   CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK) {
    parsed.reset();
  }
  return parsed;
}

std::string UrlPart(const ParsedUrl& url, CURLUPart part, unsigned flags = 0) {
  char* text = nullptr;
  if (curl_url_get(url.get(), part, &text, flags) != CURLUE_OK) return "";
  const std::unique_ptr<char, decltype(&curl_free)> owned(text, curl_free);
  return text;
}

}  // namespace

bool Endpoint::is_loopback() const {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) {
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  return host == "[::1]" || EqualsIgnoringCase(host, "localhost");
}

std::optional<Endpoint> ParseEndpoint(std::string_view url) {
  const ParsedUrl parsed = ParseUrl(url);
  if (!parsed) return std::nullopt;
  return Endpoint{.scheme = UrlPart(parsed, CURLUPART_SCHEME),
                  .host = UrlPart(parsed, CURLUPART_HOST),
                  .port = UrlPart(parsed, CURLUPART_PORT, CURLU_DEFAULT_PORT)};
}

std::optional<std::string> WithHost(std::string_view url, std::string_view host) {
  const ParsedUrl parsed = ParseUrl(url);
  if (!parsed ||
      curl_url_set(parsed.get(), CURLUPART_HOST, std::string(host).c_str(), 0) != CURLUE_OK) {
    return std::nullopt;
  }
  return UrlPart(parsed, CURLUPART_URL);
}

std::optional<std::string> RedirectWithinHost(std::string_view url, std::string_view location) {
  const ParsedUrl before = ParseUrl(url);
  const ParsedUrl after = ParseUrl(url);
  if (!after ||
      curl_url_set(after.get(), CURLUPART_URL, std::string(location).c_str(), 0) != CURLUE_OK) {
    return std::nullopt;
  }
  const Endpoint from{UrlPart(before, CURLUPART_SCHEME), UrlPart(before, CURLUPART_HOST)};
  const Endpoint to{UrlPart(after, CURLUPART_SCHEME), UrlPart(after, CURLUPART_HOST)};
  const bool same_host =
      EqualsIgnoringCase(from.host, to.host) || (from.is_loopback() && to.is_loopback());
  if (!same_host || (to.scheme != from.scheme && to.scheme != "https")) return std::nullopt;
  for (const CURLUPart part : {CURLUPART_USER, CURLUPART_PASSWORD}) {
    const std::string text = UrlPart(before, part);
    if (!text.empty()) curl_url_set(after.get(), part, text.c_str(), 0);
  }
  return UrlPart(after, CURLUPART_URL);
}

Result<std::string> ProxyUrl(std::string_view text) {
  const ParsedUrl parsed = ParseUrl(text);
  const std::string scheme = parsed ? UrlPart(parsed, CURLUPART_SCHEME) : "";
  const bool socks = scheme == "socks5" || scheme == "socks5h";
  if (!socks && scheme != "http" && scheme != "https") {
    return Error{"must be an http://, https:// or socks5:// URL"};
  }
  // To libcurl, every proxy's usual port is that of SOCKS.
  const std::string port = UrlPart(parsed, CURLUPART_PORT, socks ? 0 : CURLU_DEFAULT_PORT);
  if (!port.empty()) curl_url_set(parsed.get(), CURLUPART_PORT, port.c_str(), 0);
  if (socks) curl_url_set(parsed.get(), CURLUPART_SCHEME, "socks5h", CURLU_NON_SUPPORT_SCHEME);
  return UrlPart(parsed, CURLUPART_URL);
}

std::string DisplayUrl(std::string_view url) {
  const ParsedUrl parsed = ParseUrl(url);
  if (!parsed) return "<malformed URL>";  // There is no telling which part is the password.
  for (const CURLUPart part :
       {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY, CURLUPART_FRAGMENT}) {
    curl_url_set(parsed.get(), part, nullptr, 0);
  }
  return UrlPart(parsed, CURLUPART_URL);
}

Result<void> CheckUrl(std::string_view url) {
  const std::optional<Endpoint> endpoint = ParseEndpoint(url);
  if (endpoint && (endpoint->scheme == "http" || endpoint->scheme == "https")) return {};
  return Error{"must be a URL that starts with http:// or https:// and has no spaces"};
}

}  // namespace hotconf::net
