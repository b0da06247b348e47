#include "base/http_client/message.h"

#include <gtest/gtest.h>

#include "base/http_client/url.h"
#include "tests/unit/support/files.h"

namespace hotconf::net {
namespace {

TEST(DisplayUrl, KeepsNoCredentialOrQuery) {
  EXPECT_EQ(DisplayUrl("https://ann:pw@host:8443/a.yaml?sig=1#x"), "https://host:8443/a.yaml");
  EXPECT_EQ(DisplayUrl("http://[::1]/?a"), "http://[::1]/");
  EXPECT_EQ(DisplayUrl("https://ann:p/w@host/"), "<malformed URL>");
}

TEST(Endpoint, KnowsLoopback) {
  for (const char* url : {"http://127.9.0.1", "http://LocalHost:1", "http://[::1]"}) {
    EXPECT_TRUE(ParseEndpoint(url).value_or(Endpoint{}).is_loopback()) << url;
  }
  EXPECT_FALSE(Endpoint{.host = "127.0.0.1.example"}.is_loopback());
  EXPECT_FALSE(Endpoint{.host = "192.0.2.1"}.is_loopback());
}

TEST(RetryAfter, TakesSecondsOrADateUpToAnHour) {
  const struct {
    const char* header;
    double seconds;
  } cases[] = {{"7", 7},
               {"", 0},
               {"-1", 0},
               {"soon", 0},
               {"999999", 3600},
               {"Wed, 21 Oct 2015 07:28:00 GMT", 0},
               {"Fri, 01 Jan 2100 00:00:00 GMT", 3600}};
  for (const auto& test : cases) {
    const Response response{.headers = {{"retry-after", test.header}}};
    EXPECT_EQ(Seconds(response.RetryAfter()), test.seconds) << test.header;
  }
}

TEST(ReadTokenFile, TakesAFileAsEditorsSaveIt) {
  const test::TempDir dir;
  EXPECT_EQ(*ReadTokenFile(dir.Write("t", "\xEF\xBB\xBFtoken \r\n")), "token");
  EXPECT_FALSE(ReadTokenFile(dir.Write("t", "\n")).ok());
  EXPECT_FALSE(ReadTokenFile(dir.Write("t", "one\ntwo")).ok());
  EXPECT_EQ(ReadTokenFile(dir.path() / "absent").error().code, ErrorCode::kUnavailable);
}

}  // namespace
}  // namespace hotconf::net
