#include "agent/roles/outputs/role/outputs_role.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "base/core/json.h"
#include "base/http_client/http_client.h"
#include "config/verdict.h"
#include "tests/unit/support/files.h"
#include "tests/unit/support/scrape.h"
#include "tests/unit/support/wait.h"

namespace hotconf::outputs {
namespace {

TEST(OutputsRole, ReportsWhatEachTargetHasAccepted) {
  const test::TempDir temp;
  Errors errors;
  const Node section = *ParseDocument(
      "[{name: web, directory: out, notify: [{exec: ['true']}, {exec: ['false'], attempts: 2}]}]");
  const Plan plan(ReadSettings(Reader(section, errors), {.base = temp.path()}));
  const auto rules = std::make_shared<const Rules>(Rules{.compilers = plan.compilers()});
  Log log;
  Loop loop;
  net::HttpClient http(loop);
  Services services;
  const SnapshotStore store;
  OutputsRole role({loop, log, store, {}, services, http, nullptr, "", "", "key", false, [] {}},
                   plan, {});
  EXPECT_THAT(role.health().waiting_for, ::testing::ElementsAre("the files of output web"));

  const Verdict verdict = Decide(rules, {});
  verdict.snapshot->generation = 7;
  role.OnSnapshot(verdict.snapshot);
  test::Scrape scrape;
  ASSERT_TRUE(test::RunUntil(loop, [&] {
    role.Measure(scrape);
    return scrape.series["hotconf_output_notify_attempts_total web 0 accepted"] == 1 &&
           scrape.series["hotconf_output_notify_attempts_total web 1 refused"] == 2;
  }));
  EXPECT_EQ(scrape.series.at("hotconf_output_written_generation web"), 7);
  EXPECT_EQ(scrape.series.at("hotconf_output_acknowledged_generation web"), 0);
  EXPECT_EQ(scrape.series.at("hotconf_output_delivered web"), 0);
  EXPECT_EQ(scrape.series.at("hotconf_output_failing web"), 1);
  EXPECT_TRUE(role.health().waiting_for.empty());

  Json status;
  role.Describe(status);
  EXPECT_EQ(status[0]["notify"][0]["owed"], false);
  EXPECT_EQ(status[0]["notify"][1]["owed"], true);
}

}  // namespace
}  // namespace hotconf::outputs
