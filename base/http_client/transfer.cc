#include "base/http_client/transfer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <system_error>
#include <utility>

#include "base/core/text.h"

namespace hotconf::net {
namespace {

constexpr long kMaxRedirects = 10;
constexpr size_t kMaxPemBytes = 16 * kMiB;

// RFC 9110's token: a method or a header's name.
bool IsHttpToken(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("!#$%&'*+-.^_`|~").find(static_cast<char>(c)) != std::string::npos;
  });
}

bool IsHeaderValue(std::string_view text) {
  return std::ranges::none_of(text,
                              [](unsigned char c) { return std::iscntrl(c) != 0 && c != '\t'; });
}

}  // namespace

Transfer::Transfer(Request request, bool streamed)
    : request_(std::move(request)),
      streamed_(streamed),
      easy_(curl_easy_init(), curl_easy_cleanup) {}

void Transfer::Append(List& list, const std::string& item) {
  list.reset(curl_slist_append(list.release(), item.c_str()));
}

template <typename T>
void Transfer::Set(CURLoption option, T value) {
  curl_easy_setopt(easy_.get(), option, value);
}

Result<void> Transfer::Configure() {
  const std::optional<Endpoint> endpoint = ParseEndpoint(request_.url);
  if (const Result<void> url = CheckUrl(request_.url); !url.ok() || !endpoint) {
    return Error{"the address " + url.error().message};
  }
  if (!IsHttpToken(request_.method)) return Error{Quote(request_.method) + " is not a method"};
  if (Result<void> set = SetTarget(*endpoint); !set.ok()) return set;
  if (Result<void> set = SetHeaders(); !set.ok()) return set;
  if (Result<void> set = SetTls(); !set.ok()) return set;
  SetBody();
  SetReceivers();

  // Under HTTP/2 a new request would join a connection that has died in silence.
  Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  Set(CURLOPT_TIMEOUT_MS,
      static_cast<long>(std::chrono::ceil<std::chrono::milliseconds>(request_.timeout).count()));
  Set(CURLOPT_MAXAGE_CONN, static_cast<long>(Seconds(request_.max_idle)));
  Set(CURLOPT_TCP_KEEPALIVE, 1L);
  Set(CURLOPT_NOSIGNAL, 1L);
  Set(CURLOPT_QUICK_EXIT, 1L);  // Or cancelling would block until a name lookup ends.
  return {};
}

Result<void> Transfer::SetTarget(const Endpoint& endpoint) {
  Set(CURLOPT_URL, request_.url.c_str());
  Set(CURLOPT_PATH_AS_IS, 1L);  // An object named ".." must not lead to another resource.
  if (request_.follow_redirects) {
    Set(CURLOPT_FOLLOWLOCATION, 1L);
    Set(CURLOPT_MAXREDIRS, kMaxRedirects);
    Set(CURLOPT_REDIR_PROTOCOLS_STR, endpoint.scheme == "https" ? "https" : "http,https");
  }
  if (!request_.unix_socket.empty()) Set(CURLOPT_UNIX_SOCKET_PATH, request_.unix_socket.c_str());
  if (!request_.proxy.empty()) {
    Set(CURLOPT_PROXY, request_.proxy.c_str());
    Set(CURLOPT_NOPROXY, "");
  } else if (request_.direct || endpoint.is_loopback() || !request_.unix_socket.empty()) {
    Set(CURLOPT_PROXY, "");
  }
  if (request_.tls.server_name.empty() || endpoint.scheme != "https") return {};

  // libcurl verifies the URL's host, so that is replaced, and the connection sent to the real one.
  const std::optional<std::string> renamed = WithHost(request_.url, request_.tls.server_name);
  if (!renamed) return Error{Quote(request_.tls.server_name) + " is not a TLS server name"};
  const std::string authority = endpoint.host + ":" + endpoint.port;
  Set(CURLOPT_URL, renamed->c_str());
  Append(connect_to_, "::" + authority);
  Set(CURLOPT_CONNECT_TO, connect_to_.get());
  Append(headers_, "Host: " + authority);
  return {};
}

Result<void> Transfer::SetHeaders() {
  bool typed = false;
  for (const auto& [name, value] : request_.headers) {
    if (!IsHttpToken(name)) return Error{Quote(name) + " is not the name of a header"};
    if (!IsHeaderValue(value)) {
      return Error{"the header " + name + " has a line break or control character in its value"};
    }
    typed = typed || EqualsIgnoringCase(name, "Content-Type");
    // To libcurl "Name;" is an empty header, and "Name:" leaves out one of its own.
    Append(headers_, value.empty() ? name + ";" : fmt::format("{}: {}", name, value));
  }
  if (!typed) Append(headers_, "Content-Type:");
  Append(headers_, "Expect:");
  Set(CURLOPT_HTTPHEADER, headers_.get());
  Set(CURLOPT_USERAGENT, "hotconf");
  if (request_.accept_gzip) Set(CURLOPT_ACCEPT_ENCODING, "gzip");
  if (request_.basic_auth) {
    Set(CURLOPT_USERNAME, request_.basic_auth->user.c_str());
    Set(CURLOPT_PASSWORD, request_.basic_auth->password.c_str());
  }
  return {};
}

// Given a path, libcurl would cache the file, and reuse connections made with its old content.
Result<void> Transfer::SetPem(CURLoption option, const Pem& pem, std::string_view what) {
  if (pem.empty()) return {};
  Result<std::string> text = pem.text.empty() ? ReadFile(pem.file, kMaxPemBytes) : pem.text;
  if (!text.ok()) {
    return Error{fmt::format("the {} file {}", what, text.error().ToString()),
                 ErrorCode::kUnavailable};
  }
  if (text->find("-----BEGIN ") == std::string::npos) {
    return Error{fmt::format("the {} in {} is not PEM text", what,
                             pem.text.empty() ? pem.file.string() : "the configuration"),
                 ErrorCode::kUnavailable};
  }
  curl_blob blob{.data = text->data(), .len = text->size(), .flags = CURL_BLOB_COPY};
  Set(option, &blob);
  return {};
}

Result<void> Transfer::SetTls() {
  const TlsOptions& tls = request_.tls;
  Set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  if (tls.insecure) {
    Set(CURLOPT_SSL_VERIFYPEER, 0L);
    Set(CURLOPT_SSL_VERIFYHOST, 0L);
  }
  if (Result<void> set = SetProxyTls(); !set.ok()) return set;
  if (!tls.ca.empty()) {
    Set(CURLOPT_CAINFO, nullptr);
    Set(CURLOPT_CAPATH, nullptr);
  } else if (!tls.bundle.empty()) {
    Set(CURLOPT_CAINFO, tls.bundle.c_str());
  }
  if (Result<void> set = SetPem(CURLOPT_CAINFO_BLOB, tls.ca, "CA"); !set.ok()) return set;
  if (Result<void> set = SetPem(CURLOPT_SSLKEY_BLOB, tls.key, "client key"); !set.ok()) return set;
  return SetPem(CURLOPT_SSLCERT_BLOB, tls.certificate, "client certificate");
}

// As in Go, a proxy that speaks TLS is trusted, and answered, as the server is.
Result<void> Transfer::SetProxyTls() {
  if (!request_.proxy.starts_with("https://")) return {};
  const TlsOptions& tls = request_.tls;
  if (tls.insecure) {
    Set(CURLOPT_PROXY_SSL_VERIFYPEER, 0L);
    Set(CURLOPT_PROXY_SSL_VERIFYHOST, 0L);
  }
  if (!tls.ca.empty()) {
    Set(CURLOPT_PROXY_CAINFO, nullptr);
    Set(CURLOPT_PROXY_CAPATH, nullptr);
  } else if (!tls.bundle.empty()) {
    Set(CURLOPT_PROXY_CAINFO, tls.bundle.c_str());
  }
  if (auto set = SetPem(CURLOPT_PROXY_CAINFO_BLOB, tls.ca, "CA"); !set.ok()) return set;
  if (auto set = SetPem(CURLOPT_PROXY_SSLKEY_BLOB, tls.key, "client key"); !set.ok()) return set;
  return SetPem(CURLOPT_PROXY_SSLCERT_BLOB, tls.certificate, "client certificate");
}

void Transfer::SetBody() {
  const std::string& method = request_.method;
  if (method == "HEAD") {
    Set(CURLOPT_NOBODY, 1L);
  } else if (method != "GET" || !request_.body.empty()) {
    Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    Set(CURLOPT_POSTFIELDS, request_.body.data());
    if (method != "POST") Set(CURLOPT_CUSTOMREQUEST, method.c_str());
  }
}

void Transfer::SetReceivers() {
  const curl_write_callback on_header = [](char* data, size_t, size_t size, void* self) {
    static_cast<Transfer*>(self)->OnHeaderLine({data, size});
    return size;
  };
  const curl_write_callback on_body = [](char* data, size_t, size_t size, void* self) {
    return static_cast<Transfer*>(self)->OnBody({data, size}) ? size : 0;
  };
  Set(CURLOPT_HEADERFUNCTION, on_header);
  Set(CURLOPT_HEADERDATA, this);
  Set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  Set(CURLOPT_WRITEFUNCTION, on_body);
  Set(CURLOPT_WRITEDATA, this);
  Set(CURLOPT_ERRORBUFFER, detail_.data());
}

void Transfer::OnHeaderLine(std::string_view line) {
  if (line.starts_with("HTTP/")) {
    response_ = {};  // Anything before it was a redirect or an interim answer.
  } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
    response_.headers.emplace_back(line.substr(0, colon), Trim(line.substr(colon + 1)));
  } else if (Trim(line).empty()) {
    long status = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    response_.status = static_cast<int>(status);
    has_news_ = true;
  }
}

bool Transfer::OnBody(std::string_view bytes) {
  too_large_ = !streaming() && response_.body.size() + bytes.size() > request_.max_bytes;
  if (too_large_) return false;
  response_.body += bytes;
  has_news_ = true;
  return true;
}

std::optional<std::string> Transfer::TakeStreamed() {
  if (!streaming() || !std::exchange(has_news_, false)) return std::nullopt;
  return std::exchange(response_.body, {});
}

Result<Response> Transfer::Finish(CURLcode code) {
  if (too_large_) {
    return Error{fmt::format("the answer is larger than {} bytes", request_.max_bytes),
                 ErrorCode::kLimit};
  }
  if (code != CURLE_OK) return Error{Explain(code), ErrorCode::kUnavailable};
  return std::move(response_);
}

// libcurl's own detail can quote a URL with its password, and has timings that make one fault look
// like many, so it is used for TLS alone.
std::string Transfer::Explain(CURLcode code) const {
  long number = 0;
  curl_easy_getinfo(easy_.get(), CURLINFO_OS_ERRNO, &number);
  long tunnel = 0;
  curl_easy_getinfo(easy_.get(), CURLINFO_HTTP_CONNECTCODE, &tunnel);
  if (tunnel >= 300) return fmt::format("the proxy answered {}", tunnel);
  const std::string_view detail = detail_.data();
  switch (code) {
    case CURLE_COULDNT_CONNECT:
      if (number == 0) return "cannot connect";
      return "cannot connect: " + std::generic_category().message(static_cast<int>(number));
    case CURLE_OPERATION_TIMEDOUT:
      if (request_.timeout == Duration::zero()) return "timed out";
      return fmt::format("timed out after {:g}s", Seconds(request_.timeout));
    case CURLE_TOO_MANY_REDIRECTS:
      return fmt::format("redirected more than {} times", kMaxRedirects);
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
      if (detail.find("alert") == std::string_view::npos) return "the connection was lost";
      [[fallthrough]];
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CONNECT_ERROR:
      return "TLS failed: " + Printable(detail.empty() ? curl_easy_strerror(code) : detail);
    default:
      return curl_easy_strerror(code);
  }
}

}  // namespace hotconf::net
