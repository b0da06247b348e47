#include "base/document/scalars.h"

#include <gtest/gtest.h>

#include "base/core/json.h"
#include "base/document/quantity.h"
#include "tests/unit/support/files.h"

namespace hotconf {
namespace {

// Calls `check(value, case)` for each vector that Go accepts, and expects the rest to be refused.
template <typename T, typename Check>
void ExpectAsInGo(const std::string& type, size_t count, Result<T> (*parse)(std::string_view),
                  Check check) {
  const Json cases = ParseJson(test::ReadProjectFile("tests/vectors/go_scalars.json"))->at(type);
  ASSERT_EQ(cases.size(), count);
  for (const Json& test : cases) {
    SCOPED_TRACE(DumpJson(test));
    const Result<T> parsed = parse(test["input"].get<std::string>());
    EXPECT_EQ(parsed.ok(), test["ok"].get<bool>());
    if (parsed.ok() && test["ok"]) check(*parsed, test);
  }
}

TEST(Scalars, DurationsAreAsInGo) {
  ExpectAsInGo("duration", 204, ParseDuration, [](Duration value, const Json& test) {
    EXPECT_EQ(std::to_string(value.count()), test["nanos"]);
    EXPECT_EQ(FormatDuration(value), test["text"]);
  });
}

TEST(Scalars, BooleansAndIntegersAreAsInGo) {
  const auto equal = [](auto value, const Json& test) { EXPECT_EQ(Json(value), test["value"]); };
  ExpectAsInGo("bool", 36, ParseBool, equal);
  ExpectAsInGo("int32", 53, ParseInt32, equal);
  ExpectAsInGo("int64", 11, ParseInt64, [](int64_t value, const Json& test) {
    EXPECT_EQ(std::to_string(value), test["value"]);
  });
}

TEST(Scalars, TwoTermsThatGoWrapsToZeroOverflow) {
  EXPECT_FALSE(ParseDuration("9223372036854775808ns9223372036854775808ns").ok());
  EXPECT_FALSE(ParseDuration("-9223372036854775808ns9223372036854775808ns").ok());
}

TEST(Quantity, HasACanonicalForm) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"0.5", "500m"}, {"1000m", "1"},       {"1.5Gi", "1536Mi"}, {"1024Ki", "1Mi"},
      {"12e3", "12k"}, {"-.25", "-250m"},    {"1e-12", "1n"},     {"0Gi", "0"},
      {"1E", "1E"},    {"0.001Ki", "1024m"}, {"+1500", "1500"},
  };
  for (const auto& [text, canonical] : cases)
    EXPECT_EQ(Quantity::Parse(text)->ToString(), canonical);
  for (const std::string_view bad : {"", ".", "1.2.3", "1K", "1 Gi", "Gi", "1e", "1e99", "--1"}) {
    EXPECT_FALSE(Quantity::Parse(bad).ok()) << bad;
  }
}

TEST(Quantity, ComparesExactly) {
  EXPECT_GT(*Quantity::Parse("85001m"), Quantity(85));
  EXPECT_EQ(*Quantity::Parse("85000m"), Quantity(85));
  EXPECT_LT(*Quantity::Parse("9007199254740992"), *Quantity::Parse("9007199254740993"));
  EXPECT_EQ(Quantity::Parse("3500m")->ToDouble(), 3500.0 * 1e-3);
}

}  // namespace
}  // namespace hotconf
