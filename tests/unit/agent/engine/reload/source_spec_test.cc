#include "agent/engine/reload/source_spec.h"

#include <gtest/gtest.h>

#include "sources.h"

namespace hotconf {
namespace {

SourceSpec SpecOf(const std::string& yaml) {
  return test::SourcesIn("[" + yaml + "]", "/etc").at(0);
}

// Saved state is found by these names, so they must not change.
TEST(SourceSpec, EveryKindDescribesItsPlace) {
  const struct {
    std::string yaml, kind, description;
  } cases[] = {
      {"{file: a.yaml}", "file", "/etc/a.yaml"},
      {"{directory: conf, recursive: true}", "directory", "/etc/conf"},
      {"{configMap: {name: app, namespace: team}}", "configMap", "configMap team/app"},
      {"{secret: {selector: a=b}}", "secret", "secret [a=b]"},
      {"{url: 'https://me:pw@127.0.0.1/c?t=a', interval: 1s}", "url", "https://127.0.0.1/c"},
      {"{env: {prefix: APP_}}", "env", "env APP_"},
  };
  for (const auto& test : cases) {
    const SourceSpec spec = SpecOf(test.yaml);
    EXPECT_EQ(spec.kind.name, test.kind);
    EXPECT_EQ(spec.Describe(), test.description);
    EXPECT_TRUE(spec == SpecOf(test.yaml)) << test.yaml;
  }
}

TEST(SourceSpec, DiffersByAnyOptionOfItsKind) {
  EXPECT_FALSE(SpecOf("{file: a}") == SpecOf("{file: a, pollInterval: 5s}"));
  EXPECT_FALSE(SpecOf("{url: 'http://127.0.0.1/?a'}") == SpecOf("{url: 'http://127.0.0.1/?b'}"));
  EXPECT_FALSE(SpecOf("{file: a}").location == SpecOf("{env: {prefix: a}}").location);
}

TEST(ReadSources, NeedsOneKindAndRefusesTheOptionsOfAnother) {
  const auto first_error = [](std::string_view yaml) {
    Errors errors;
    const Node list = *ParseDocument(yaml);
    ReadSources(Reader(list, errors), "/etc");
    return errors.at(0);
  };
  EXPECT_TRUE(first_error("[{file: a, directory: b}]")
                  .message.starts_with("needs exactly one of file, directory, "));
  EXPECT_EQ(first_error("[{file: a, interval: 1s}]").key, "[0].interval");
}

}  // namespace
}  // namespace hotconf
