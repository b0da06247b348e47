#include "base/http_server/body.h"

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/core/files.h"

namespace hotconf::http {
namespace {

Body Borrowing(const std::shared_ptr<SpareBuffer>& spare, std::string_view text) {
  Body body;
  body.Borrow(spare);
  EXPECT_TRUE(body.Append(text));
  return body;
}

TEST(Body, KeepsItsTextAndPaddingAsItGrows) {
  Body body;
  std::string expected;
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    EXPECT_EQ(std::string_view(body.data(), body.padded_size()),
              expected + std::string(Body::kPadding, '\0'));
    const std::string piece(30'000, letter);
    ASSERT_TRUE(body.Append(piece));
    expected += piece;
  }
}

TEST(SpareBuffer, ServesOneBodyAtATimeAndShowsNothingOfTheLast) {
  const auto spare = std::make_shared<SpareBuffer>();
  const void* const place = Borrowing(spare, std::string(kMiB, 'x')).data();
  const Body next = Borrowing(spare, "next");
  const Body meanwhile = Borrowing(spare, "meanwhile");
  EXPECT_EQ(static_cast<const void*>(next.data()), place);
  EXPECT_EQ(std::string_view(next.data(), next.padded_size()),
            "next" + std::string(Body::kPadding, '\0'));
  EXPECT_EQ(meanwhile.text(), "meanwhile");
}

TEST(SpareBuffer, IsFreedOnceOnlySmallBodiesUseIt) {
  const auto spare = std::make_shared<SpareBuffer>();
  {
    const Body large = Borrowing(spare, std::string(kMiB, 'x'));
    EXPECT_TRUE(spare->Sweep());
  }
  EXPECT_TRUE(spare->Sweep());
  Borrowing(spare, "small");
  EXPECT_FALSE(spare->Sweep());
  EXPECT_EQ(spare->Lend().value_or(Buffer()).capacity(), 0U);
}

}  // namespace
}  // namespace hotconf::http
