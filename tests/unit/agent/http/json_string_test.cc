#include "agent/http/json_string.h"

#include <gtest/gtest.h>

#include <string>

#include "base/json.h"

namespace hotconf::http {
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
}  // namespace hotconf::http
