#include "base/http_server/request_parser.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <string_view>

namespace hotconf::http {
namespace {

constexpr size_t kTestHeadLimit = 200;
constexpr size_t kTestBodyLimit = 10;

// The status of the refusal, "incomplete", or "METHOD path?query body|what is left".
std::string ParseInPieces(std::string_view wire, size_t piece) {
  RequestParser parser(kTestHeadLimit, kTestBodyLimit);
  std::string pending;
  for (size_t at = 0; at < wire.size(); at += piece) {
    std::string_view input = pending.append(wire.substr(at, piece));
    RequestParser::Step step = parser.Feed(input);
    if (step == RequestParser::Step::kHead) step = parser.Feed(input);
    if (step == RequestParser::Step::kRefused) return std::to_string(parser.refusal().status);
    pending = std::string(input);
    if (step != RequestParser::Step::kDone) continue;
    const Request& request = parser.request();
    return request.method + " " + request.path + "?" + request.query + " " +
           std::string(request.body.text()) + "|" + pending +
           std::string(wire.substr(std::min(at + piece, wire.size())));
  }
  return "incomplete";
}

std::string HeadOfSize(size_t bytes) {
  const std::string start = "GET / HTTP/1.1\r\nHost: h\r\nX: ";
  return start + std::string(bytes - start.size() - 4, 'x') + "\r\n\r\n";
}

TEST(RequestParser, GivesOneOutcomeHoweverTheBytesArrive) {
  const std::string post = "POST / HTTP/1.1\r\nHost: h\r\n";
  const std::string chunked = post + "Transfer-Encoding: chunked\r\n\r\n";
  const std::string endless(2 * kTestHeadLimit, 'x');
  const struct {
    std::string_view name;
    std::string wire;
    std::string_view outcome;
  } cases[] = {
      {"plain", "GET /a%20b?x=%41 HTTP/1.1\r\nHost: h\r\n\r\n", "GET /a b?x=%41 |"},
      {"absolute form", "GET http://h:1/a?x HTTP/1.1\r\nHost: h\r\n\r\n", "GET /a?x |"},
      {"empty line first", "\r\nGET / HTTP/1.1\r\nHost: h\r\n\r\n", "GET /? |"},
      {"HTTP/1.0 needs no host", "GET / HTTP/1.0\r\n\r\n", "GET /? |"},
      {"body, then more", post + "Content-Length: 2\r\n\r\nabGET", "POST /? ab|GET"},
      {"chunks", chunked + "2;x=y\r\nab\r\n1\r\nc\r\n0\r\nT: v\r\n\r\nGET", "POST /? abc|GET"},
      {"no chunks", chunked + "0\r\n\r\n", "POST /? |"},
      {"short body", post + "Content-Length: 2\r\n\r\na", "incomplete"},
      {"head at the limit", HeadOfSize(kTestHeadLimit), "GET /? |"},
      {"head past the limit", HeadOfSize(kTestHeadLimit + 1), "431"},
      {"endless target", "GET /" + endless, "414"},
      {"long target", "GET /" + endless + " HTTP/1.1\r\nHost: h\r\n\r\n", "414"},
      {"scheme in capitals", "GET HTTP://h/a HTTP/1.1\r\nHost: h\r\n\r\n", "GET /a? |"},
      {"absolute form, no path", "GET https://h?x HTTP/1.1\r\nHost: h\r\n\r\n", "GET /?x |"},
      {"absolute form, no host", "GET http:///a HTTP/1.1\r\nHost: h\r\n\r\n", "400"},
      {"user in the target", "GET http://u@h/a HTTP/1.1\r\nHost: h\r\n\r\n", "400"},
      {"later minor version", "GET / HTTP/1.2\r\nHost: h\r\n\r\nGET", "GET /? |GET"},
      {"which needs a host", "GET / HTTP/1.9\r\n\r\n", "400"},
      {"later major version", "GET / HTTP/2.0\r\nHost: h\r\n\r\n", "400"},
      {"IPv6 host", "GET / HTTP/1.1\r\nHost: [::1]:80\r\n\r\n", "GET /? |"},
      {"bad host", "GET / HTTP/1.1\r\nHost: a b/c\r\n\r\n", "400"},
      {"body at the limit", post + "Content-Length: 10\r\n\r\n0123456789", "POST /? 0123456789|"},
      {"body declared past the limit", post + "Content-Length: 11\r\n\r\n", "413"},
      {"chunks past the limit", chunked + "6\r\n012345\r\n5\r\n", "413"},
      {"missing host", "GET / HTTP/1.1\r\n\r\n", "400"},
      {"two hosts", post + "Host: i\r\n\r\n", "400"},
      {"bad escape", "GET /%4 HTTP/1.1\r\nHost: h\r\n\r\n", "400"},
      {"relative path", "GET a HTTP/1.1\r\nHost: h\r\n\r\n", "400"},
      {"bare line feed", "GET / HTTP/1.1\nHost: h\r\n\r\n", "400"},
      {"two lengths", post + "Content-Length: 1\r\nContent-Length: 2\r\n\r\n", "400"},
      {"length, then chunked", post + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
       "400"},
      {"chunked, then length", post + "Transfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n",
       "400"},
      {"gzip transfer", post + "Transfer-Encoding: gzip\r\n\r\n", "501"},
      {"gzip under chunked", post + "Transfer-Encoding: gzip, chunked\r\n\r\n", "501"},
      {"chunked HTTP/1.0", "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", "400"},
      {"unknown expectation", post + "Expect: 200-ok\r\n\r\n", "417"},
      {"endless chunk extension", chunked + "1;" + endless, "400"},
      {"long chunk extension", chunked + "1;" + endless + "\r\na\r\n0\r\n\r\n", "400"},
      {"endless trailer", chunked + "0\r\nT: " + endless, "400"},
  };
  for (const auto& test : cases) {
    for (const size_t piece : {size_t{1}, size_t{2}, size_t{7}, test.wire.size()}) {
      EXPECT_EQ(ParseInPieces(test.wire, piece), test.outcome) << test.name << ", by " << piece;
    }
  }
}

TEST(RequestParser, KeepsTrailersOutOfTheHeaders) {
  std::string_view wire =
      "POST /?a=1&b=x+%2B&c HTTP/1.1\r\nHost: h\r\ncontent-type:  a/b ; charset=x \r\n"
      "Transfer-Encoding: Chunked\r\n\r\n0\r\nAuthorization: late\r\n\r\n";
  RequestParser parser(kTestHeadLimit, kTestBodyLimit);
  ASSERT_EQ(parser.Feed(wire), RequestParser::Step::kHead);
  ASSERT_EQ(parser.Feed(wire), RequestParser::Step::kDone);
  const Request& request = parser.request();
  EXPECT_EQ(request.Header("Authorization"), "");
  EXPECT_EQ(request.Header("Content-Type"), "a/b ; charset=x");
  EXPECT_EQ(request.MediaType(), "a/b");
  EXPECT_EQ(request.Query("b"), "x +");
  EXPECT_EQ(request.Query("c"), "");
  EXPECT_EQ(request.Query("d"), std::nullopt);
}

}  // namespace
}  // namespace hotconf::http
