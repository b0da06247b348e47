#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string_view>
#include <vector>

#include "agent/engine/reload/source_spec.h"

namespace hotconf::test {

// `yaml` is as the agent file's `sources`, and must be valid.
inline std::vector<SourceSpec> SourcesIn(std::string_view yaml, const std::filesystem::path& base) {
  Errors errors;
  const Node list = *ParseDocument(yaml);
  std::vector<SourceSpec> specs = ReadSources(Reader(list, errors), base);
  EXPECT_EQ(ToString(errors), "");
  return specs;
}

}  // namespace hotconf::test
