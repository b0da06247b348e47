#include "base/kube/selector.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/kube/syntax.h"

namespace hotconf {
namespace {

using ::testing::HasSubstr;

Selector ReadYaml(std::string_view yaml, Errors& errors) {
  const Node node = *ParseDocument(yaml);
  return Selector::Read(Reader(node, errors));
}

TEST(Syntax, FollowsKubernetes) {
  const struct {
    std::string text;
    bool dns_label, subdomain, key, value;
  } cases[] = {
      {"a", true, true, true, true},
      {"", false, false, false, true},
      {"A_b", false, false, true, true},
      {"a.b", false, true, true, true},
      {"a..b", false, false, true, true},
      {"-a", false, false, false, false},
      {"a b", false, false, false, false},
      {"example.com/Pool", false, false, true, false},
      {"Example.com/pool", false, false, false, false},
      {"/a", false, false, false, false},
      {"a/b/c", false, false, false, false},
      {std::string(63, 'a'), true, true, true, true},
      {std::string(64, 'a'), false, true, false, false},
      {std::string(254, 'a'), false, false, false, false},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.text);
    EXPECT_EQ(CheckDnsLabel(test.text).ok(), test.dns_label);
    EXPECT_EQ(CheckDnsSubdomain(test.text).ok(), test.subdomain);
    EXPECT_EQ(CheckLabelKey(test.text).ok(), test.key);
    EXPECT_EQ(CheckLabelValue(test.text).ok(), test.value);
  }
}

TEST(Selector, MatchesBothKindsOfLabels) {
  const Labels labels = {{"a", "1"}, {"empty", ""}, {"zone", "x"}};
  const std::vector<LabelRef> refs(labels.begin(), labels.end());
  const std::pair<std::string_view, bool> cases[] = {
      {"", true},           {"a=1", true},          {" a == 1 , zone ", true}, {"a=2", false},
      {"a!=1", false},      {"b!=1", true},         {"zone in (y, x)", true},  {"b in (x)", false},
      {"b notin(x)", true}, {"a notin (1)", false}, {"empty=", true},          {"b=", false},
      {"!b", true},         {"!empty", false},      {"a>0,a<2", true},         {"a>1", false},
      {"zone>1", false},    {"b<1", false},
  };
  for (const auto& [text, matches] : cases) {
    SCOPED_TRACE(text);
    const Result<Selector> selector = Selector::Parse(text);
    ASSERT_TRUE(selector.ok());
    EXPECT_EQ(selector->Matches(labels), matches);
    EXPECT_EQ(selector->Matches(refs), matches);
    EXPECT_EQ(*Selector::Parse(selector->ToString()), *selector);
  }
}

TEST(Selector, RefusesMalformedText) {
  for (const std::string_view text : {",", "a,", "a b", "a in b", "a in (b", "a=(b,c)", "a=b=c",
                                      "=b", "!", "!a=b", "a>x", "a IN (b)", "a in (b) c"}) {
    EXPECT_FALSE(Selector::Parse(text).ok()) << text;
  }
}

TEST(Selector, SaysWhichRequirementFailed) {
  Errors errors;
  const Selector selector = ReadYaml(R"(
matchLabels: {spot: true}
matchExpressions:
- {key: zone, operator: In, values: [a, b]}
- {key: gpu, operator: DoesNotExist})",
                                     errors);
  ASSERT_EQ(ToString(errors), "");
  EXPECT_EQ(selector.ToString(), "spot=true,zone in (a,b),!gpu");
  EXPECT_EQ(selector.FirstUnmet(Labels{{"spot", "true"}})->ToString(), "zone in (a,b)");
  EXPECT_EQ(selector.FirstUnmet(Labels{{"spot", "true"}, {"zone", "b"}}), nullptr);
}

TEST(Selector, RefusesInvalidDocuments) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"matchExpressions: [{key: a, operator: Is}]",
       R"("Is" is not a valid label selector operator)"},
      {"matchExpressions: [{key: a, operator: In}]", "must not be empty"},
      {"matchExpressions: [{key: a, operator: Exists, values: [b]}]", "must be empty"},
      {"matchExpressions: [{operator: Exists}]", "is required"},
      {"matchLabels: {a b: c}", "label key"},
      {"matchLabels: {a: b c}", "label value"},
      {"pool: spot", "unknown key"},
  };
  for (const auto& [yaml, message] : cases) {
    Errors errors;
    ReadYaml(yaml, errors);
    ASSERT_EQ(errors.size(), 1) << yaml;
    EXPECT_THAT(errors[0].message, HasSubstr(message));
  }
}

}  // namespace
}  // namespace hotconf
