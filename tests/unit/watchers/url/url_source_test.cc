#include "watchers/url/url_source.h"

#include <gmock/gmock.h>

#include <chrono>
#include <memory>

#include "tests/unit/support/files.h"
#include "tests/unit/support/scripted_server.h"
#include "tests/unit/support/wait.h"

namespace hotconf {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

class UrlSourceTest : public testing::Test {
 protected:
  void Open(const Limits& limits = {}) {
    source = OpenUrlSource(loop, http, options, limits, [this] { ++changes; });
    poll = server.Next();
  }
  // The next poll shows that this answer has been taken in.
  void Answer(int status, std::string_view body = "", std::string_view headers = "") {
    poll.Reply(status, body, headers);
    poll = server.Next();
  }
  const SourceState& state() const { return source->state(); }

  Loop loop;
  test::ScriptedServer server{loop};
  net::HttpClient http{loop};
  UrlOptions options{.url = server.url() + "/a.yaml?sig=canary", .interval = 2ms, .timeout = 1h};
  int changes = 0;
  std::unique_ptr<Source> source;
  test::ScriptedRequest poll;
};

TEST_F(UrlSourceTest, EqualContentIsNoChange) {
  Open();
  Answer(200, "a: 1", "ETag: \"v1\"\r\n");
  const auto first = state().objects.at(0);
  EXPECT_EQ(first->id.name, server.url() + "/a.yaml");
  EXPECT_THAT(poll.head, HasSubstr("If-None-Match: \"v1\"\r\n"));
  Answer(304);
  Answer(200, "a: 1", "ETag: \"v1\"\r\n");
  EXPECT_EQ(state().objects.at(0), first);
  EXPECT_EQ(changes, 1);
  Answer(200, "a: 2", "ETag: \"v1\"\r\n");
  EXPECT_EQ(*state().objects.at(0)->document, "a: 2");
}

TEST_F(UrlSourceTest, DoesNotTrustAValidatorFromTheSecondOfTheChange) {
  const std::string modified = "Last-Modified: Wed, 21 Oct 2015 07:28:00 GMT\r\n";
  Open();
  Answer(200, "a: 1", modified + "Date: Wed, 21 Oct 2015 07:28:00 GMT\r\nETag: x\r\n");
  EXPECT_THAT(poll.head, Not(HasSubstr("If-")));
  Answer(200, "a: 1", modified + "Date: Wed, 21 Oct 2015 07:28:01 GMT\r\n");
  EXPECT_THAT(poll.head, HasSubstr("If-Modified-Since: Wed, 21 Oct 2015 07:28:00 GMT"));
}

TEST_F(UrlSourceTest, AFailureKeepsTheContentAndA404DoesNot) {
  Open();
  Answer(200, "a: 1");
  Answer(500, "canary");
  EXPECT_EQ(state().fault.value_or(Error{}).ToString(),
            server.url() + "/a.yaml: the server answered 500");
  EXPECT_EQ(state().objects.size(), 1);
  Answer(404);
  EXPECT_TRUE(state().missing && state().objects.empty() && !state().fault);
  Answer(200, "a: 1");
  EXPECT_FALSE(state().missing);
  EXPECT_EQ(changes, 4);
}

TEST_F(UrlSourceTest, ADownloadPastTheLimitIsInvalid) {
  Open({.entry_bytes = 3});
  Answer(200, "a: 1");
  EXPECT_THAT(ToString(state().objects.at(0)->errors), HasSubstr("limits.entryBytes"));
}

TEST_F(UrlSourceTest, RefreshAsksUnconditionallyWithTheTokenOfTheMoment) {
  const test::TempDir dir;
  options.token_file = dir.Write("token", "old\n");
  Open();
  Answer(200, "a: 1", "ETag: x\r\n");
  EXPECT_THAT(poll.head, HasSubstr("Authorization: Bearer old\r\n"));
  dir.Write("token", "new\n");
  int changes_when_done = 0;
  source->Refresh([&] { changes_when_done = changes; });
  poll = server.Next();
  EXPECT_THAT(poll.head, HasSubstr("Authorization: Bearer new\r\n"));
  EXPECT_THAT(poll.head, Not(HasSubstr("If-")));
  Answer(200, "a: 2");
  EXPECT_EQ(changes_when_done, 2);
}

TEST(ReadUrlOptions, NamesEachMistakeWithoutRepeatingTheUrl) {
  const Node node = *ParseDocument("url: ftp://ann:canary@host/a\ninterval: 0s\ncaFile: ca.crt");
  Errors errors;
  EXPECT_EQ(ReadUrlOptions(Reader(node, errors), "/etc").ca_file, "/etc/ca.crt");
  EXPECT_EQ(ToString(errors),
            "line 1: url: must be a URL that starts with http:// or https:// and has no spaces; "
            "line 2: interval: must be above zero, such as 10s");
}

}  // namespace
}  // namespace hotconf
