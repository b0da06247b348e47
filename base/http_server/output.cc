#include "base/http_server/output.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <boost/beast/http/status.hpp>
#include <cctype>
#include <ctime>
#include <iterator>
#include <utility>

#include "base/core/files.h"

namespace hotconf::http {
namespace {

constexpr size_t kJoinedBytes = 64 * kKiB;  // The most that the kernel sends as one packet.
constexpr size_t kUsualHeadBytes = 256;

const std::string& DateField() {
  thread_local std::time_t second = 0;
  thread_local std::string field;
  if (const std::time_t now = std::time(nullptr); now != second) {
    second = now;
    field = fmt::format("Date: {:%a, %d %b %Y %H:%M:%S} GMT\r\n", fmt::gmtime(now));
  }
  return field;
}

void AppendField(std::string& head, std::string_view name, std::string_view value) {
  head.append(name).append(": ");
  std::ranges::replace_copy_if(
      value, std::back_inserter(head), [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  head.append("\r\n");
}

void AppendNumber(std::string& head, size_t number) {
  const fmt::format_int digits(number);
  head.append(digits.data(), digits.size());
}

void AppendStatusLine(std::string& head, int status) {
  namespace beast = boost::beast::http;
  head.append("HTTP/1.1 ");
  AppendNumber(head, status);
  const std::string_view reason = beast::obsolete_reason(beast::int_to_status(status));
  head.append(" ").append(reason).append("\r\n");
}

}  // namespace

Output::Output(Response response, bool keep_alive, bool head_only) {
  size_t length = response.body.size();
  for (const std::string_view slice : response.slices) length += slice.size();
  const bool bodiless = response.status == 204 || response.status == 304;

  joined_.reserve(std::min(kUsualHeadBytes + length, kJoinedBytes));
  AppendStatusLine(joined_, response.status);
  joined_.append(DateField());
  if (!response.content_type.empty()) {
    joined_.append("Content-Type: ").append(response.content_type).append("\r\n");
  }
  for (const auto& [name, value] : response.headers) AppendField(joined_, name, value);
  if (!bodiless) {
    AppendNumber(joined_.append("Content-Length: "), length);
    joined_.append("\r\n");
  }
  joined_.append(keep_alive ? "Connection: keep-alive\r\n\r\n" : "Connection: close\r\n\r\n");

  if (!bodiless && !head_only) response_ = std::move(response);
  Join();
}

Output Output::Continue() {
  Output output;
  output.joined_ = "HTTP/1.1 100 Continue\r\n\r\n";
  return output;
}

std::string_view Output::Next() {
  if (joined_sent_ == joined_.size()) {
    joined_.clear();
    joined_sent_ = 0;
    writing_piece_ = Unsent().size() >= kJoinedBytes;
    if (writing_piece_) return Unsent();
    Join();
  }
  return std::string_view(joined_).substr(joined_sent_);
}

void Output::Advance(size_t sent) { (writing_piece_ ? piece_sent_ : joined_sent_) += sent; }

size_t Output::owned_bytes() const {
  return joined_.size() + response_.body.size() +
         response_.slices.size() * sizeof(std::string_view);
}

std::string_view Output::Unsent() {
  for (; piece_ <= response_.slices.size(); ++piece_, piece_sent_ = 0) {
    const std::string_view piece = piece_ == 0 ? response_.body : response_.slices[piece_ - 1];
    if (piece_sent_ < piece.size()) return piece.substr(piece_sent_);
  }
  return {};
}

void Output::Join() {
  while (joined_.size() < kJoinedBytes) {
    const std::string_view taken = Unsent().substr(0, kJoinedBytes - joined_.size());
    if (taken.empty()) return;
    joined_.append(taken);
    piece_sent_ += taken.size();
  }
}

}  // namespace hotconf::http
