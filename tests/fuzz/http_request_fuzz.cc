// The first byte is the size of the pieces in which the rest arrives. Pieces must not matter.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "base/http_server/request_parser.h"

namespace {

using hotconf::http::Request;
using hotconf::http::RequestParser;

constexpr size_t kHeadLimit = 256;
constexpr size_t kBodyLimit = 512;

void Require(bool condition) {
  if (!condition) std::abort();
}

// The request and where it ended, or "" if there is none. A fault can be seen sooner in a larger
// piece, so a refusal is not told from a request that is still incomplete.
std::string Parse(std::string_view wire, size_t piece) {
  RequestParser parser(kHeadLimit, kBodyLimit);
  std::string pending;
  while (!wire.empty()) {
    std::string_view input = pending.append(wire.substr(0, piece));
    wire.remove_prefix(std::min(piece, wire.size()));
    RequestParser::Step step = parser.Feed(input);
    if (step == RequestParser::Step::kHead) step = parser.Feed(input);
    const Request& request = parser.request();
    Require(request.body.size() <= kBodyLimit);
    if (step == RequestParser::Step::kRefused) return "";
    if (step == RequestParser::Step::kDone) {
      Require(request.content_length.value_or(request.body.size()) == request.body.size());
      return request.method + request.path + request.Query("a").value_or("") + request.fields +
             std::string(request.MediaType()) + std::string(request.body.text()) +
             std::to_string(input.size() + wire.size());
    }
    Require(input.size() < kHeadLimit);
    pending = std::string(input);
  }
  return "";
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const std::string_view wire(reinterpret_cast<const char*>(data) + 1, size - 1);
  Require(Parse(wire, size) == Parse(wire, 1 + data[0] % 32));
  return 0;
}
