#include "agent/roles/action/request.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "base/core/text.h"
#include "base/document/encoding.h"
#include "base/http_client/url.h"

namespace hotconf::action {
namespace {

// Without the line end that editors and `echo` add. Other space may be part of a password.
Result<std::string> ReadCredential(const Credential& credential) {
  if (credential.file.empty()) return credential.text;
  const Result<std::string> bytes = ReadFile(credential.file, 64 * kKiB);
  if (!bytes.ok()) return bytes.error();
  const std::string_view text = WithoutBom(*bytes);
  return std::string(text.substr(0, text.find_last_not_of("\r\n") + 1));
}

std::string ReadOptionalCredential(const Credential& credential) {
  const Result<std::string> text = ReadCredential(credential);
  return text.ok() && !credential.file.empty() ? std::string(Trim(*text)) : credential.text;
}

// Text with a character that Latin-1 lacks stays as it is.
std::string InLatin1(const std::string& utf8) {
  if (!IsUtf8(utf8)) return utf8;
  const std::u32string points = CodePoints(utf8);
  const bool fits = std::ranges::all_of(points, [](char32_t point) { return point <= 0xff; });
  return fits ? std::string(points.begin(), points.end()) : utf8;
}

Result<void> AddBasicAuth(const HttpAction& http, net::Request& request) {
  if (http.user.empty() && http.password.empty()) return {};
  net::BasicAuth basic;
  if (http.credentials_optional) {
    basic = {ReadOptionalCredential(http.user), ReadOptionalCredential(http.password)};
    if (basic.user.empty() || basic.password.empty()) return {};
  } else {
    const Result<std::string> user = ReadCredential(http.user);
    const Result<std::string> password = ReadCredential(http.password);
    if (!user.ok() || !password.ok()) return (user.ok() ? password : user).error();
    basic = {*user, *password};
  }
  if (http.latin1) basic = {InLatin1(basic.user), InLatin1(basic.password)};
  request.basic_auth = std::move(basic);
  return {};
}

Result<std::string> ReadAuthorities(const std::vector<std::filesystem::path>& places) {
  std::set<std::filesystem::path> files;  // A system's folder has several links to each.
  for (const std::filesystem::path& place : places) {
    std::vector<std::filesystem::path> paths = ListFolder(place);
    paths.push_back(place);
    for (const std::filesystem::path& path : paths) {
      std::error_code absent;
      if (is_regular_file(path, absent)) files.insert(canonical(path, absent));
    }
  }
  std::string all;
  for (const std::filesystem::path& file : files) {
    const Result<std::string> text = ReadFile(file, 16 * kMiB);
    if (!text.ok() || text->find("-----BEGIN CERTIFICATE") == std::string::npos) continue;
    all.append(WithoutBom(*text)).append("\n");
  }
  if (!all.empty()) return all;
  return Error{"holds no CA certificate that can be read"}.In(places.front().native());
}

// Without its scheme, host, query or final slash.
std::string ResourceOf(std::string_view url) {
  const std::string shown = net::DisplayUrl(url);
  const size_t path = std::min(shown.find('/', shown.find("//") + 2), shown.size());
  return shown.substr(path, shown.ends_with('/') ? shown.size() - path - 1 : shown.npos);
}

// As browsers and Go do, only 307 and 308 keep the method and the body. Unlike them, it follows no
// 302 to another resource: that is how a login page is reached, whose 200 would pass for a reload.
std::optional<net::Request> Redirected(const HttpAction& http, net::Request request,
                                       const net::Response& answer) {
  const bool repeats = answer.status == 307 || answer.status == 308;
  if (!repeats && (answer.status < 301 || answer.status > 303)) return std::nullopt;
  if (std::ranges::count(http.statuses, answer.status) > 0) return std::nullopt;
  const std::string_view location = answer.Header("Location");
  const std::optional<std::string> url = net::RedirectWithinHost(request.url, location);
  if (location.empty() || !url) return std::nullopt;
  if (answer.status == 302 && ResourceOf(*url) != ResourceOf(request.url)) return std::nullopt;
  request.url = *url;
  if (repeats || request.method == "HEAD") return request;
  request.method = "GET";
  request.body.clear();
  return request;
}

Result<void> AddAuthorities(const HttpAction& http, net::Request& request) {
  if (http.authorities.empty() || request.tls.insecure || !request.tls.ca.empty() ||
      !ToLower(request.url).starts_with("https:")) {
    return {};
  }
  Result<std::string> authorities = ReadAuthorities(http.authorities);
  if (!authorities.ok()) return authorities.error();
  request.tls.ca.text = *std::move(authorities);
  return {};
}

}  // namespace

Result<net::Request> RequestFor(const HttpAction& http, Duration timeout) {
  net::Request request = http.request;
  request.timeout = timeout;
  for (const auto& [name, file] : http.header_files) {
    const Result<std::string> value = ReadCredential({.file = file});
    if (!value.ok()) return value.error();
    request.headers.emplace_back(name, *value);
  }
  if (!http.bearer_token_file.empty()) {
    const Result<std::string> token = net::ReadTokenFile(http.bearer_token_file);
    if (!token.ok()) return token.error();
    request.headers.emplace_back("Authorization", "Bearer " + *token);
  }
  if (Result<void> added = AddBasicAuth(http, request); !added.ok()) return added.error();
  if (Result<void> added = AddAuthorities(http, request); !added.ok()) return added.error();
  return request;
}

void Requester::Send(const HttpAction& http, net::Request request, Done done, int redirects) {
  constexpr int kMostRedirects = 10;
  auto answered = [this, &http, sent = request, redirects,
                   then = std::move(done)](const Result<net::Response>& answer) {
    const bool follows = answer.ok() && http.follows_redirects && redirects < kMostRedirects;
    std::optional<net::Request> next = follows ? Redirected(http, sent, *answer) : std::nullopt;
    if (!next) return then(answer);
    if (const Result<void> added = AddAuthorities(http, *next); !added.ok()) {
      return then(added.error());
    }
    Send(http, *std::move(next), then, redirects + 1);
  };
  call_ = client_.Send(std::move(request), std::move(answered));
}

}  // namespace hotconf::action
