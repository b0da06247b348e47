// The races of Leases and Events, which a real server does not lose on demand.
#include <optional>
#include <string>

#include "api_fixture.h"
#include "base/core/json.h"
#include "base/core/text.h"
#include "base/kube/events.h"
#include "base/kube/lease.h"

namespace hotconf::kube {
namespace {

using WritersTest = ApiFixture;

TEST_F(WritersTest, ALeaseIsReadAgainAfterAConflictAndKeepsOthersFields) {
  LeaseClient lease(client(), "ns", "turn");
  std::optional<Result<Lease>> result;
  lease.Update([](Lease& now) { return !(now.holder += "+me").empty(); },
               [&](Result<Lease> stored) { result = std::move(stored); });
  server.Next().Reply(404);
  const test::ScriptedRequest create = server.Next();
  EXPECT_EQ(create.method + create.target, "POST" + LeasesPath("ns"));
  create.Reply(409);
  server.Next().Reply(200, R"({"kind": "Lease", "metadata": {"resourceVersion": "7"},
      "spec": {"holderIdentity": "other", "strategy": "kept"}})");
  const test::ScriptedRequest update = server.Next();
  EXPECT_EQ(update.method, "PUT");
  EXPECT_EQ(JsonText(*ParseJson(update.body), {"spec", "strategy"}), "kept");
  update.Reply(200, update.body);
  ASSERT_TRUE(test::RunUntil(loop, [&] { return result.has_value(); }));
  EXPECT_EQ(*result.value_or(Lease{}), (Lease{.version = "7", .holder = "other+me"}));
}

TEST_F(WritersTest, AnEventFitsKubernetesLimitsWhateverItIsGiven) {
  EventRecorder recorder(client(), log);
  std::string note = "\xFF";
  while (note.size() < 2000) note += "é";
  const std::string name = std::string(199, 'a') + "." + std::string(53, 'b');
  recorder.Warn({"ConfigMap", "ns", name, "u"}, "Rejected", note);
  const Json event = *ParseJson(server.Next().body);
  EXPECT_THAT(JsonText(event, {"metadata", "name"}), testing::MatchesRegex("a+\\.[0-9a-f]{16}"));
  EXPECT_LE(JsonText(event, {"note"}).size(), 1024);
  EXPECT_THAT(JsonText(event, {"note"}), testing::EndsWith("é..."));
}

TEST_F(WritersTest, AnEventCountsAVersionOnceAcrossAFleet) {
  EventRecorder recorder(client(), log);
  const auto warn = [&](const char* version) {
    recorder.Warn({"ConfigMap", "ns", "a", "u", version}, "Rejected", "bad");
    const test::ScriptedRequest create = server.Next();
    EXPECT_EQ(create.method, "POST");
    create.Reply(409);
    server.Next().Reply(200, R"({"reportingInstance": "another", "series": {"count": 2},
        "metadata": {"annotations": {"hotconf/counted-versions": "8,7"}}})");
  };
  warn("7");
  warn("9");
  EXPECT_EQ(JsonAt(*ParseJson(server.Next().body), {"series", "count"}), 3);
}

TEST_F(WritersTest, AnEventsAuthorLeavesAVersionThatAnotherHasCounted) {
  EventRecorder recorder(client(), log);
  for (const char* version : {"7", "8", "9"}) {
    recorder.Warn({"ConfigMap", "ns", "a", "u", version}, "Rejected", "bad");
  }
  const test::ScriptedRequest create = server.Next();
  Json stored = *ParseJson(create.body);
  create.Reply(201, create.body);
  stored["metadata"]["annotations"] = {{"hotconf/counted-versions", "8,7"},
                                       {"hotconf/counted-by", "another"}};
  server.Next().Reply(409);
  server.Next().Reply(200, DumpJson(stored));
  EXPECT_EQ(server.Next().method, "POST");
}

}  // namespace
}  // namespace hotconf::kube
