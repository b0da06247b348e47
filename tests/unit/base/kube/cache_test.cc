#include "base/kube/cache.h"

#include <chrono>
#include <optional>
#include <string>

#include "api_fixture.h"
#include "tests/unit/support/files.h"

namespace hotconf::kube {
namespace {

using namespace std::chrono_literals;
using test::RunUntil;
using test::ScriptedRequest;
using testing::HasSubstr;
using testing::Not;

std::string Thing(std::string_view name, int version, std::string_view value) {
  return fmt::format(R"({{"metadata":{{"name":"{}","resourceVersion":"{}"}},"value":"{}"}})", name,
                     version, value);
}

std::string ThingList(int version, std::string_view items, std::string_view token = "") {
  return fmt::format(
      R"({{"kind":"ThingList","metadata":{{"resourceVersion":"{}","continue":"{}"}},"items":[{}]}})",
      version, token, items);
}

std::string EventLine(std::string_view type, std::string_view object) {
  return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object);
}

class CacheTest : public ApiFixture {
 protected:
  void Open(Resource resource = {.path = "/things"}) {
    things.emplace(
        client(), std::move(resource),
        [](JsonView thing) { return std::string(thing["value"].Text()); },
        [this] {
          ++changes;
          faults += things->state().fault ? 1 : 0;
        });
  }
  ScriptedRequest NextList() {
    ScriptedRequest request = server.Next();
    EXPECT_THAT(request.target, Not(HasSubstr("resourceVersion")));
    return request;
  }
  ScriptedRequest NextWatch(int version) {
    ScriptedRequest request = server.Next();
    EXPECT_THAT(request.target, HasSubstr(fmt::format("&resourceVersion={}&", version)));
    return request;
  }
  // Answers a list, and accepts the watch that follows.
  ScriptedRequest Sync(int version, std::string_view items) {
    NextList().Reply(200, ThingList(version, items));
    ScriptedRequest watch = NextWatch(version);
    watch.BeginStream();
    return watch;
  }
  std::string Contents() const {
    std::string text;
    const auto view = things->view();
    for (const auto& item : *view) text += item.key.name + "=" + *item.object + ";";
    return text;
  }
  bool Becomes(std::string_view contents) {
    return RunUntil(loop, [&] { return Contents() == contents; });
  }
  std::string Fault() const { return things->state().fault.value_or(Error{}).message; }

  int changes = 0;
  int faults = 0;
  std::optional<Cache<std::string>> things;
};

TEST_F(CacheTest, ShowsNoPageUntilTheLastAndThenFollowsEvents) {
  Open({.path = "/things", .label_selector = "a in (b)&c", .metadata_only = true});
  const ScriptedRequest first = NextList();
  EXPECT_EQ(first.target, "/things?limit=500&labelSelector=a%20in%20%28b%29%26c");
  EXPECT_THAT(first.head, HasSubstr("as=PartialObjectMetadataList;"));
  first.Reply(200, ThingList(5, Thing("b", 2, "1"), "more"));
  const ScriptedRequest second = NextList();
  EXPECT_THAT(second.target, HasSubstr("&continue=more"));
  EXPECT_FALSE(things->view()->synced());
  second.Reply(200, ThingList(5, Thing("a", 3, "1")));
  const ScriptedRequest watch = NextWatch(5);
  const auto before = things->view();
  EXPECT_EQ(Contents(), "a=1;b=1;");

  watch.BeginStream();
  watch.Chunk(EventLine("DELETED", Thing("a", 6, "1")) + EventLine("ADDED", Thing("c", 7, "2")));
  ASSERT_TRUE(Becomes("b=1;c=2;"));
  EXPECT_EQ(things->view()->Find("b"), before->Find("b"));
  EXPECT_EQ(things->view()->Find("a"), nullptr);
  EXPECT_NE(before->Find("a"), nullptr);
  EXPECT_THAT(logged, HasSubstr("/things"));
  EXPECT_THAT(logged, Not(testing::ContainsRegex("canary|limit=|labelSelector")));
}

TEST_F(CacheTest, AnUpdateOrARelistThatChangesNoKeptFieldIsNoChange) {
  Open();
  const ScriptedRequest watch = Sync(5, Thing("a", 1, "1"));
  const auto view = things->view();
  watch.Chunk(EventLine("MODIFIED", Thing("a", 6, "1")));
  watch.EndStream();
  Sync(7, Thing("a", 7, "1"));
  EXPECT_EQ(things->view(), view);
  EXPECT_EQ(changes, 1);
}

TEST_F(CacheTest, AnEventOfManyMegabytesKeepsItsPlaceInTheOrder) {
  Open();
  const ScriptedRequest watch = Sync(1, "");
  const std::string large(9 * kMiB, 'x');
  watch.Chunk(EventLine("ADDED", Thing("a", 2, large)) + EventLine("ADDED", Thing("b", 3, large)));
  watch.Chunk(EventLine("MODIFIED", Thing("a", 4, "last")));
  watch.Drop();
  NextList();
  EXPECT_EQ(*things->view()->Find("a"), "last");
  EXPECT_EQ(things->view()->Find("b")->size(), large.size());
}

TEST_F(CacheTest, A410InEitherFormCostsOneListAndIsNoFault) {
  Open();
  NextList().Reply(200, ThingList(1, ""));
  NextWatch(1).Reply(410);
  Sync(2, "").Chunk(test::ReadProjectFile("tests/vectors/wire/watch-error-410.ndjson"));
  Sync(3, Thing("a", 3, "1")).Chunk(EventLine("MODIFIED", Thing("a", 4, "2")));
  ASSERT_TRUE(Becomes("a=2;"));
  EXPECT_EQ(server.waiting(), 0);
  EXPECT_EQ(faults, 0);
}

TEST_F(CacheTest, AnExpiredPageTokenStartsTheListAgain) {
  Open();
  NextList().Reply(200, ThingList(1, Thing("gone", 1, "1"), "more"));
  NextList().Reply(410, test::ReadProjectFile("tests/vectors/wire/status-410-continue.json"));
  const ScriptedRequest again = NextList();
  EXPECT_THAT(again.target, Not(HasSubstr("continue")));
  again.Reply(200, ThingList(2, Thing("a", 2, "1")));
  EXPECT_TRUE(Becomes("a=1;"));
}

TEST_F(CacheTest, ABrokenWatchIsAFaultUntilAListEvenOfALowerVersion) {
  options.response_bytes = 2000;
  const struct {
    std::string bytes, fault;
  } cases[] = {
      {"", "the connection was lost"},
      {test::ReadProjectFile("tests/vectors/wire/watch-error-504.ndjson"), "watch with 504"},
      {"<html>\n", "not JSON"},
      {EventLine("RENAMED", Thing("a", 1, "x")), "without a known type"},
      {std::string(2001, 'x'), "kubernetes.responseBytes"},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.fault);
    Open();
    const ScriptedRequest watch = Sync(300, Thing("a", 300, "new"));
    test.bytes.empty() ? watch.Drop() : watch.Chunk(test.bytes);
    const ScriptedRequest list = NextList();
    EXPECT_THAT(Fault(), HasSubstr(test.fault));
    EXPECT_EQ(Contents(), "a=new;");
    list.Reply(200, ThingList(200, Thing("a", 200, "old")));
    NextWatch(200);
    EXPECT_EQ(Contents() + Fault(), "a=old;");
  }
}

TEST_F(CacheTest, SomethingOtherThanAListDeletesNothing) {
  Open();
  Sync(1, Thing("a", 1, "1")).EndStream();
  for (const char* body : {"", "{}", "[]", "<html>", R"({"kind":"ThingList","items":[)"}) {
    NextList().Reply(200, body);
  }
  NextList();
  EXPECT_EQ(Contents(), "a=1;");
  EXPECT_THAT(Fault(), HasSubstr("the API server sent"));
}

TEST_F(CacheTest, AWatchThatEndsOnTimeResumesFromItsBookmarkUntilAListIsDue) {
  options.watch_timeout = 1s;
  options.watch_grace = 1h;
  for (const Duration relist_interval : {Duration(1h), Duration(1ms)}) {
    options.relist_interval = relist_interval;
    Client own(loop, http, log, options,
               std::make_unique<Credentials>(loop, options, Surroundings{}, access));
    const Cache<int> cache(own, {.path = "/things"}, [](JsonView) { return 0; });
    const ScriptedRequest watch = Sync(1, "");
    EXPECT_THAT(watch.target, HasSubstr("timeoutSeconds=1"));
    watch.Chunk(EventLine("BOOKMARK", Thing("", 9, "")));
    Timer server_timeout(loop);
    server_timeout.Start(1s, [&] { watch.EndStream(); });
    relist_interval == 1h ? NextWatch(9) : NextList();
  }
}

TEST_F(CacheTest, ASilentWatchIsAFaultDatedFromTheLastSignOfLife) {
  options.watch_timeout = 1s;
  options.watch_grace = 1ms;
  Open();
  Sync(1, "");
  NextList();
  EXPECT_THAT(Fault(), HasSubstr("silent"));
  EXPECT_GE(WallNow() - things->state().current_at, 900ms);
}

TEST_F(CacheTest, WaitsAsLongAsA429Asks) {
  Open();
  const ScriptedRequest list = NextList();
  const auto refused = std::chrono::steady_clock::now();
  list.Reply(429, "Too many requests, please try again later.\n", "Retry-After: 1\r\n");
  NextList();
  EXPECT_GE(std::chrono::steady_clock::now() - refused, 990ms);
  EXPECT_THAT(Fault(), HasSubstr("429"));
}

TEST_F(CacheTest, TheRightToListButNotToWatchIsOneSteadyFault) {
  Open();
  for (const int version : {1, 2, 3}) {
    NextList().Reply(200, ThingList(version, ""));
    NextWatch(version).Reply(403, test::ReadProjectFile("tests/vectors/wire/status-403.json"));
  }
  Sync(4, "");
  EXPECT_THAT(Fault(), HasSubstr("is forbidden"));
  EXPECT_EQ(changes, 2);
  EXPECT_TRUE(things->state().forbidden);
  EXPECT_TRUE(RunUntil(loop, [&] { return Fault().empty(); }));
  EXPECT_FALSE(things->state().forbidden);
}

TEST_F(CacheTest, A404IsAbsenceOnlyForAnOptionalResource) {
  Open({.path = "/things", .optional = true});
  NextList().Reply(404);
  const ScriptedRequest again = NextList();
  EXPECT_TRUE(things->state().absent && things->view()->synced() && faults == 0);
  again.Reply(200, ThingList(1, Thing("a", 1, "1")));
  NextWatch(1);
  EXPECT_FALSE(things->state().absent);

  Open();
  NextList().Reply(404);
  NextList();
  EXPECT_FALSE(things->view()->synced());
  EXPECT_THAT(Fault(), HasSubstr("404"));
}

TEST_F(CacheTest, APageThatIsTooLargeIsAskedForInSmallerOnes) {
  options.response_bytes = 200;
  Open();
  NextList().Reply(200, ThingList(1, Thing("a", 1, std::string(200, 'x'))));
  EXPECT_EQ(NextList().target, "/things?limit=125");
  EXPECT_EQ(faults, 0);
}

TEST_F(CacheTest, RefreshIsAnsweredOnlyByAListThatBeganAfterIt) {
  Open();
  const ScriptedRequest earlier = NextList();
  std::string seen;
  things->Refresh([&] { seen = Contents(); });
  const ScriptedRequest later = NextList();
  earlier.Reply(200, ThingList(1, Thing("a", 1, "old")));
  later.Reply(200, ThingList(2, Thing("a", 2, "new")));
  NextWatch(2);
  EXPECT_EQ(seen, "a=new;");
}

}  // namespace
}  // namespace hotconf::kube
