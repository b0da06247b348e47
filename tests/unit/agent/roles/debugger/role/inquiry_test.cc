#include "agent/roles/debugger/role/inquiry.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace hotconf::debugger {
namespace {

// The right that the request needs, or else why it is refused.
std::string RightFor(const std::string& path, std::string_view body = "") {
  http::Request request{.method = body.empty() ? "GET" : "POST", .path = path};
  EXPECT_TRUE(request.body.Append(body));
  const Result<Inquiry> inquiry = ReadInquiry(request);
  if (!inquiry.ok()) return inquiry.error().message;
  const Right right = inquiry->right();
  return fmt::format("{} {} in {}", right.verb, right.resource, right.ns);
}

TEST(ReadInquiry, TakesTheNamespaceOfAGetFromThePathAndOfAPostFromTheBody) {
  constexpr std::string_view kInLab = R"({"metadata": {"namespace": "lab"}})";
  EXPECT_EQ(RightFor("/debug/placements/shop/web"), "get placements in shop");
  EXPECT_EQ(RightFor("/debug/placements/shop/web", kInLab), "create placements in lab");
  EXPECT_EQ(RightFor("/debug/placements", kInLab), "create placements in lab");
  EXPECT_EQ(RightFor("/debug/pods/shop/web"), "get pods in shop");
  EXPECT_EQ(RightFor("/debug/pods/shop/web", kInLab), "create pods in lab");
  EXPECT_EQ(
      RightFor("/debug/pods/", R"({"metadata": {"namespace": "lab"}, "pod": {}})"),
      "failed to unmarshal pod JSON: metadata: unknown key; the nearest known one is \"pod\"");
}

TEST(ReadInquiry, RefusesAPodThatItCannotPlace) {
  const struct {
    std::string_view body, error;
  } cases[] = {
      {"{}", "metadata.namespace: is required"},
      {"null", "metadata.namespace: is required"},
      {"[1]", "must be a mapping"},
      {"kind: Pod", "not valid JSON"},
      {R"({"extender.yaml": ""})", "pod: is required"},
      {R"({"pod": {"metadata": {"namespace": "a"}}, "extender.yml": ""})", "\"extender.yaml\""},
      {R"({"pod": {"metadata": {"namespace": "a"}}, "extender.yaml": {}})", "a single value"},
  };
  for (const auto& test : cases) {
    EXPECT_THAT(RightFor("/debug/pods/", test.body), ::testing::HasSubstr(test.error)) << test.body;
  }
}

}  // namespace
}  // namespace hotconf::debugger
