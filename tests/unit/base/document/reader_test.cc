#include "base/document/reader.h"

#include <gtest/gtest.h>

#include <string_view>

namespace hotconf {
namespace {

TEST(Reader, BoundsHoldForWhatIsWrittenAndNotForTheFallback) {
  const struct {
    std::string_view yaml;
    size_t mistakes;
  } cases[] = {{"n: 1", 0}, {"other: 0", 0}, {"n:", 0}, {"n: 0", 1}, {"n: -1", 1}, {"n: x", 1}};
  for (const auto& test : cases) {
    SCOPED_TRACE(test.yaml);
    const Result<Node> document = ParseDocument(test.yaml, Limits{});
    ASSERT_TRUE(document.ok());
    Errors errors;
    Reader(*document, errors)["n"].Int(/*fallback=*/0, /*min=*/1);
    EXPECT_EQ(errors.size(), test.mistakes);
  }
}

}  // namespace
}  // namespace hotconf
