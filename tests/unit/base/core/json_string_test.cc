#include "base/core/json_string.h"

#include <gtest/gtest.h>

#include <string>

#include "base/core/json.h"

namespace hotconf {
namespace {

TEST(JsonString, IsWhatTheLibraryWritesForEveryByte) {
  for (int byte = 0; byte < 256; ++byte) {
    const std::string text = {'a', static_cast<char>(byte), 'z'};
    std::string json = "[";
    AppendJsonString(json, text);
    EXPECT_EQ(json, "[" + DumpJson(text)) << byte;
  }
}

}  // namespace
}  // namespace hotconf
