#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/http_server/body.h"

namespace hotconf::http {

struct Request {
  std::string method;
  std::string path;                        // Without the query, and with %XX decoded.
  std::string query;                       // As sent, without the "?".
  std::string fields;                      // One "Name:value\n" for each header.
  std::optional<uint64_t> content_length;  // As declared; none for a chunked or absent body.
  Body body;

  // The first header of that name, in any letter case. Empty if there is none.
  std::string_view Header(std::string_view name) const;
  // Content-Type without its parameters, in the letter case that was sent.
  std::string_view MediaType() const;
  // The first query parameter of that name, decoded.
  std::optional<std::string> Query(std::string_view name) const;
  // What it counts for under `limits.bufferedBytes`.
  size_t bytes() const {
    return method.size() + path.size() + query.size() + fields.size() + body.size();
  }
};

// The server adds Date, Content-Length and Connection, and leaves out the body after a HEAD.
struct Response {
  int status = 200;
  std::string_view content_type;  // A literal. Empty for no such header.
  std::string body;
  // Sent after `body`, and never gathered in one place. Each must point into a literal, the
  // request's body or what `keep` owns.
  std::vector<std::string_view> slices;
  std::shared_ptr<const void> keep;
  // Control characters in a value are sent as spaces.
  std::vector<std::pair<std::string, std::string>> headers;
};

Response JsonResponse(int status, std::string json);
// Plain text; a final newline is added.
Response TextResponse(int status, std::string_view line);

// Decodes %XX. Null if an escape is malformed.
std::optional<std::string> PercentDecode(std::string_view text);

}  // namespace hotconf::http
