#include "agent/roles/admission/cluster_lists.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hotconf::admission {
namespace {

const std::string kTypeLines =
    "apiVersion: podtolerationrestriction.admission.k8s.io/v1alpha1\nkind: Configuration\n";

TEST(ClusterLists, AreReadFromAFileAsItIsSaved) {
  Findings findings;
  const ClusterLists lists = ParseClusterLists(
      "\xEF\xBB\xBF" + kTypeLines +
          "default:\r\n- {key: a.b/c, value: 010, effect: NoExecute, tolerationSeconds: 0}\r\n\r\n"
          "whitelist: [{operator: Exists, effect: ''}]",
      {}, findings);
  EXPECT_EQ(ToString(findings.errors) + ToString(findings.warnings), "");
  EXPECT_EQ(lists.defaults, (Tolerations{{"a.b/c", "", "010", "NoExecute", 0}}));
  EXPECT_EQ(lists.whitelist, (Tolerations{{.op = "Exists"}}));
}

TEST(ClusterLists, ReportEveryFaultWithItsPathAndLine) {
  Findings findings;
  ParseClusterLists(kTypeLines +
                        "default:\n"
                        "- {key: a, operator: exists}\n"
                        "- {value: v}\n"
                        "- {key: '-a', value: 'a b'}\n"
                        "whitelist:\n"
                        "- {key: a, operator: Exists, value: v, effect: Never}\n"
                        "- {key: a, effect: NoSchedule, tolerationSeconds: 5}\n",
                    {}, findings);
  std::vector<std::string> places;
  for (const Error& error : findings.errors) {
    constexpr std::string_view kPrefix = "invalid config: podtolerationrestriction.";
    ASSERT_TRUE(error.key.starts_with(kPrefix)) << error.key;
    places.push_back(std::to_string(error.line) + " " + error.key.substr(kPrefix.size()));
  }
  EXPECT_THAT(places, testing::ElementsAre("4 default[0].operator", "5 default[1].operator",
                                           "6 default[2].key", "6 default[2].value",
                                           "8 whitelist[0].effect", "8 whitelist[0].value",
                                           "9 whitelist[1].tolerationSeconds"));
}

TEST(ClusterLists, NeedTheirVersionAndKind) {
  for (const char* text : {"", "default: []", "[]", "apiVersion: v1\nkind: Configuration", "{"}) {
    Findings findings;
    ParseClusterLists(text, {}, findings);
    EXPECT_FALSE(findings.errors.empty()) << text;
  }
}

TEST(ClusterLists, WarnOfADefaultThatTheWhitelistDoesNotCover) {
  Findings findings;
  ParseClusterLists(kTypeLines +
                        "default: [{key: a}, {key: b}]\n"
                        "whitelist: [{key: a}, {operator: Exists, effect: NoSchedule},\n"
                        "            {operator: Exists, effect: NoExecute}]",
                    {}, findings);
  EXPECT_EQ(ToString(findings.errors), "");
  ASSERT_EQ(findings.warnings.size(), 1U);
  EXPECT_THAT(ToString(findings.warnings), testing::HasSubstr("default[1]"));
}

TEST(ClusterLists, WarnOfAWhitelistThatRefusesWhatIsAddedToOrdinaryPods) {
  const std::string no_schedule = "{operator: Exists, effect: NoSchedule}";
  const std::string no_execute = "{operator: Exists, effect: NoExecute, tolerationSeconds: ";
  const std::pair<std::string, std::vector<std::string>> cases[] = {
      {"", {}},
      {"{operator: Exists, effect: NoExecute}",
       {"memory-pressure", "disk-pressure", "pid-pressure", "unschedulable",
        "network-unavailable"}},
      {no_schedule + ", {operator: Exists, effect: NoExecute}", {}},
      {no_schedule + ", " + no_execute + "300}", {"DaemonSet", "DaemonSet"}},
      {no_schedule + ", " + no_execute + "299}",
       {"not-ready", "DaemonSet", "unreachable", "DaemonSet"}},
      {no_schedule + ", {key: node.kubernetes.io/not-ready, operator: Exists}",
       {"unreachable", "unreachable"}},
  };
  for (const auto& [items, lacking] : cases) {
    SCOPED_TRACE(items);
    Findings findings;
    ParseClusterLists(fmt::format("{}whitelist: [{}]", kTypeLines, items), {}, findings);
    EXPECT_EQ(ToString(findings.errors), "");
    ASSERT_EQ(findings.warnings.size(), lacking.size());
    for (size_t i = 0; i < lacking.size(); ++i) {
      EXPECT_THAT(findings.warnings[i].message, testing::HasSubstr(lacking[i]));
    }
  }
}

TEST(ClusterLists, RefuseASlipThatWouldAllowMore) {
  for (const char* slip :
       {"whiteList: [{key: a}]", "allowlist: [{key: a}]", "metadata: {whitelist: [{key: a}]}",
        "default: [{key: a, whitelist: [{key: a}]}]", "whitelist: [{kye: a, operator: Exists}]"}) {
    Findings findings;
    ParseClusterLists(kTypeLines + slip, {}, findings);
    EXPECT_THAT(findings.errors, testing::SizeIs(1)) << slip;
  }
}

TEST(ClusterLists, IgnoreAnotherUnknownFieldButSaySo) {
  Findings findings;
  ParseClusterLists(kTypeLines + "whitelist: [{operator: Exists}]\nDefault: []", {}, findings);
  EXPECT_EQ(ToString(findings.errors), "");
  EXPECT_THAT(ToString(findings.warnings), testing::HasSubstr("write \"default\""));
}

}  // namespace
}  // namespace hotconf::admission
