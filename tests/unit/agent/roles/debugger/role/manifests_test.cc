#include "agent/roles/debugger/role/manifests.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>

#include "tests/unit/support/files.h"

namespace hotconf::debugger {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class ManifestReaderTest : public ::testing::Test {
 protected:
  // "namespace/name" of each Pod.
  std::vector<std::string> PodsIn(std::string_view text, const std::string& ns = "given") {
    findings = {};
    const std::array paths = {folder.Write("in.yaml", text).string()};
    std::vector<std::string> ids;
    for (const Manifest& pod : ManifestReader(ns, ManifestLimits(), findings)
                                   .ReadAll(paths, std::array{WantedKind{"", "Pod", true}})) {
      ids.push_back(pod.Metadata("namespace") + "/" + pod.Metadata("name"));
    }
    return ids;
  }

  test::TempDir folder;
  Findings findings;
};

TEST_F(ManifestReaderTest, TakesEveryFormThatKubernetesPrints) {
  for (const std::string_view text : {
           "kind: Pod\nmetadata: {name: a, namespace: x}\n---\nkind: Pod\nmetadata: {name: b}\n",
           "\xEF\xBB\xBF---\r\nkind: Pod\r\nmetadata: {name: a, namespace: x}\r\n---\r\n\r\n---\r\n"
           "kind: Pod\r\nmetadata: {name: b, namespace: ''}",
           "kind: List\nitems:\n- {kind: Pod, metadata: {name: a, namespace: x}}\n"
           "- {kind: Service}\n- {apiVersion: other.example/v1, kind: Pod}\n"
           "- {apiVersion: v1, kind: Pod, metadata: {name: b}}",
           R"({"kind": "PodList", "items": [{"metadata": {"name": "a", "namespace": "x"}},
                                            {"metadata": {"name": "b"}}]})",
           "- {kind: Pod, metadata: {name: a, namespace: x}}\n- {kind: Pod, metadata: {name: b}}",
       }) {
    SCOPED_TRACE(text);
    EXPECT_THAT(PodsIn(text), ElementsAre("x/a", "given/b"));
    EXPECT_EQ(ToString(findings.errors), "");
  }
}

TEST_F(ManifestReaderTest, NamesTheFileTheLineAndTheCause) {
  const struct {
    std::string_view text, error;
  } cases[] = {
      {"\nmetadata: {name: a}", "in.yaml:2: has no `kind`"},
      {"NAME STATUS\nweb Running", "in.yaml:1: has no `kind`"},
      {"kind: pod\nmetadata: {name: a, namespace: x}", "in.yaml:1: letter case matters"},
      {"kind: Pod\nmetadata: {name: a}", "add one, or pass --namespace"},
      {"kind: Pod\nmetadata: 3", "has no `metadata`"},
      {"kind: Pod\nkind: Pod", "in.yaml:2: "},
  };
  for (const auto& test : cases) {
    PodsIn(test.text, "");
    EXPECT_THAT(ToString(findings.errors), HasSubstr(test.error));
  }
}

TEST_F(ManifestReaderTest, WarnsWhenAnObjectReplacesAnother) {
  EXPECT_THAT(PodsIn("{kind: Pod, metadata: {name: a}}\n---\n{kind: Pod, metadata: {name: a}}"),
              ElementsAre("given/a"));
  EXPECT_THAT(ToString(findings.warnings), HasSubstr(R"(in.yaml:3: Pod "a" replaces the one at)"));
}

TEST_F(ManifestReaderTest, ReadOneRefusesToChoose) {
  const std::string path = folder.Write(
      "two.yaml", "- {kind: Pod, metadata: {name: a}}\n- {kind: Pod, metadata: {name: b}}");
  EXPECT_FALSE(ManifestReader("x", {}, findings).ReadOne(path, {"", "Pod", true}));
  EXPECT_THAT(ToString(findings.errors), HasSubstr("must hold one Pod, but holds 2"));
}

}  // namespace
}  // namespace hotconf::debugger
