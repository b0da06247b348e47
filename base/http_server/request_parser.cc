#include "base/http_server/request_parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "base/core/text.h"

namespace hotconf::http {
namespace {

// A host and perhaps a port, by the characters that RFC 3986 allows there. It may be empty.
bool IsAuthority(std::string_view text) {
  return std::ranges::all_of(text, [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           std::string_view("-._~%!$&'()*+,;=:[]").find(c) != std::string_view::npos;
  });
}

// Where the request line that `head` starts with has the minor digit of HTTP/1.2 to HTTP/1.9.
std::optional<size_t> FindLaterMinorVersion(std::string_view head) {
  constexpr std::string_view kMajor = " HTTP/1.";
  const std::string_view line = head.substr(0, head.find('\n'));
  const size_t version = line.find(kMajor, line.find(' ') + 1);
  if (version == std::string_view::npos) return std::nullopt;
  const size_t digit = version + kMajor.size();
  const bool later = digit < line.size() && line[digit] >= '2' && line[digit] <= '9';
  return later ? std::optional(digit) : std::nullopt;
}

}  // namespace

// Beast's parser, with the checks that it leaves out. Its own limits are off: they are inexact.
class RequestParser::Beast : public boost::beast::http::basic_parser</*isRequest=*/true> {
 public:
  Beast(size_t head_limit, size_t max_body) : head_limit_(head_limit), body_limit_(max_body) {
    header_limit(std::numeric_limits<uint32_t>::max());
    body_limit(boost::none);
  }

  Step Feed(std::string_view& input) {
    return is_header_done() ? FeedBody(input) : FeedHead(input);
  }

  Request& request() { return request_; }
  const Refusal& refusal() const { return refusal_; }
  bool expects_continue() const { return expects_continue_; }

 private:
  using Field = boost::beast::http::field;
  using Status = boost::beast::error_code;
  using Text = boost::beast::string_view;

  bool refused() const { return refusal_.status != 0; }

  // The first reason stands.
  Step Refuse(int status, std::string reason) {
    if (!refused()) refusal_ = {status, std::move(reason)};
    return Step::kRefused;
  }

  Step RefuseLargeBody() {
    return Refuse(413, fmt::format("the body is larger than the limit of {} bytes; raise this "
                                   "listener's limits.bodyBytes",
                                   body_limit_));
  }

  // Offers Beast up to `window` bytes. False if it needs more than those to go on.
  bool Put(std::string_view& input, size_t window) {
    Status status;
    input.remove_prefix(put({input.data(), std::min(input.size(), window)}, status));
    if (status == boost::beast::http::error::need_more) return false;
    if (status) {
      Refuse(400,
             (is_header_done() ? "malformed body: " : "malformed request: ") + status.message());
    }
    return true;
  }

  // A later HTTP/1.x is to be served as 1.1 (RFC 9110, 2.5), but Beast refuses it.
  void PutHead(std::string_view& input, size_t window) {
    const std::optional<size_t> digit =
        request_.method.empty() ? FindLaterMinorVersion(input.substr(0, window)) : std::nullopt;
    if (!digit) {
      Put(input, window);
      return;
    }
    std::string known(input.substr(0, window));
    known[*digit] = '1';
    std::string_view rest = known;
    Put(rest, window);
    input.remove_prefix(known.size() - rest.size());
  }

  Step FeedHead(std::string_view& input) {
    // Some clients send an empty line after a body.
    while (!got_some() && input.starts_with("\r\n") && head_bytes_ + 2 < head_limit_) {
      input.remove_prefix(2);
      head_bytes_ += 2;
    }
    const size_t offered = input.size();
    const size_t room = head_limit_ - head_bytes_;
    if (got_some() || input != "\r") PutHead(input, room);
    head_bytes_ += offered - input.size();
    if (refused()) return Step::kRefused;
    if (is_header_done()) return Step::kHead;
    if (offered < room) return Step::kNeedMore;
    const bool in_target = request_.method.empty() && input.find('\n') >= room;
    return Refuse(in_target ? 414 : 431,
                  fmt::format("the request {} is larger than the limit of {} bytes; raise this "
                              "listener's limits.headBytes",
                              in_target ? "line" : "head", head_limit_));
  }

  Step FeedBody(std::string_view& input) {
    if (request_.content_length.value_or(0) > body_limit_) return RefuseLargeBody();
    // Beast would wait for the end of a chunk's extensions, or of the trailers, for ever.
    const size_t window = chunked() ? head_limit_ : input.size();
    while (!is_done()) {
      if (input.empty()) return Step::kNeedMore;
      if (!Put(input, window)) {
        if (input.size() < window) return Step::kNeedMore;
        Refuse(400, "a chunk's extensions or the trailers are larger than limits.headBytes");
      }
      if (refused()) return Step::kRefused;
    }
    return Step::kDone;
  }

  // It counts in place of the Host header (RFC 9112, 3.2.2).
  void TakeHostOfTarget(std::string_view host) {
    if (host.empty() || !IsAuthority(host)) Refuse(400, "malformed request: bad host in target");
    request_.fields.append("Host:").append(host).push_back('\n');
    target_has_host_ = true;
  }

  void ReadTarget(std::string_view target) {
    if (const size_t mark = target.find('?'); mark != std::string_view::npos) {
      request_.query = target.substr(mark + 1);
      target = target.substr(0, mark);
    }
    if (const std::string_view scheme = target.substr(0, target.find("://"));
        scheme != target &&
        (EqualsIgnoringCase(scheme, "http") || EqualsIgnoringCase(scheme, "https"))) {
      target.remove_prefix(scheme.size() + 3);
      const std::string_view host = target.substr(0, target.find('/'));
      TakeHostOfTarget(host);
      target = host == target ? "/" : target.substr(host.size());
    }
    std::optional<std::string> path = PercentDecode(target);
    if (path && (target.starts_with('/') || target == "*")) {
      request_.path = *std::move(path);
    } else {
      Refuse(400, "malformed request: bad path");
    }
  }

  size_t Store(Text bytes) {
    if (!request_.body.Append(bytes)) Refuse(503, "the system has no memory for the body");
    return bytes.size();
  }

  void on_request_impl(boost::beast::http::verb /*verb*/, Text method, Text target, int version,
                       Status& /*status*/) override {
    constexpr size_t kUsualFieldBytes = 256;
    request_.fields.reserve(kUsualFieldBytes);
    request_.method = std::string_view(method);
    http11_ = version == 11;
    ReadTarget(target);
  }

  void on_field_impl(Field field, Text name, Text value, Status& /*status*/) override {
    if (is_header_done()) return;  // A trailer must not pass for a header.
    if (field == Field::host) {
      ++hosts_;
      if (!IsAuthority(value)) Refuse(400, "malformed request: bad Host");
      if (target_has_host_) return;
    } else if (field == Field::transfer_encoding) {
      if (!EqualsIgnoringCase(value, "chunked")) Refuse(501, "only chunked transfer is supported");
      if (!http11_) Refuse(400, "malformed request: HTTP/1.0 has no Transfer-Encoding");
    } else if (field == Field::expect) {
      if (!EqualsIgnoringCase(value, "100-continue")) Refuse(417, "unknown expectation");
      expects_continue_ = http11_;
    }
    request_.fields.append(name).append(1, ':').append(value).push_back('\n');
  }

  void on_header_impl(Status& /*status*/) override {
    if (hosts_ > 1 || (hosts_ == 0 && http11_)) {
      Refuse(400, "malformed request: exactly one Host header is required");
    }
    if (const boost::optional<uint64_t> length = content_length()) {
      request_.content_length = *length;
    }
  }

  void on_chunk_header_impl(uint64_t size, Text /*extensions*/, Status& /*status*/) override {
    if (size > body_limit_ - request_.body.size()) RefuseLargeBody();
  }

  size_t on_body_impl(Text bytes, Status& /*status*/) override { return Store(bytes); }
  size_t on_chunk_body_impl(uint64_t /*remaining*/, Text bytes, Status& /*status*/) override {
    return Store(bytes);
  }

  void on_response_impl(int /*code*/, Text /*reason*/, int /*version*/,
                        Status& /*status*/) override {}
  void on_body_init_impl(const boost::optional<uint64_t>& /*length*/, Status& /*status*/) override {
  }
  void on_finish_impl(Status& /*status*/) override {}

  const size_t head_limit_;
  const size_t body_limit_;
  Request request_;
  Refusal refusal_;
  size_t head_bytes_ = 0;
  int hosts_ = 0;
  bool target_has_host_ = false;
  bool http11_ = false;
  bool expects_continue_ = false;
};

RequestParser::RequestParser(size_t head_limit, size_t body_limit)
    : beast_(std::make_unique<Beast>(head_limit, body_limit)) {}

RequestParser::~RequestParser() = default;

RequestParser::Step RequestParser::Feed(std::string_view& input) { return beast_->Feed(input); }

Request& RequestParser::request() { return beast_->request(); }

const Refusal& RequestParser::refusal() const { return beast_->refusal(); }

bool RequestParser::has_body() const {
  return beast_->chunked() || beast_->request().content_length.value_or(0) > 0;
}

bool RequestParser::keep_alive() const { return beast_->keep_alive(); }

bool RequestParser::expects_continue() const { return beast_->expects_continue(); }

}  // namespace hotconf::http
