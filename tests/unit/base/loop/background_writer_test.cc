#include "base/loop/background_writer.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <optional>
#include <vector>

#include "tests/unit/support/wait.h"

namespace hotconf {
namespace {

using ::testing::ElementsAre;

class BackgroundWriterTest : public ::testing::Test {
 protected:
  BackgroundWriter::Job Writing(int content) {
    return [this, content]() -> Result<void> {
      if (full_) return Error{"the disk is full"};
      written_.push_back(content);
      return {};
    };
  }

  // Whether the writer says that what it has been given is saved.
  bool Await() {
    std::optional<bool> saved;
    writer_->AfterWriting([&saved](const Result<void>& outcome) { saved = outcome.ok(); });
    EXPECT_TRUE(test::RunUntil(loop_, [&saved] { return saved.has_value(); }));
    return saved.value_or(false);
  }

  Loop loop_;
  std::atomic<bool> full_ = false;
  std::vector<int> written_;
  std::optional<BackgroundWriter> writer_{
      std::in_place, loop_, Backoff(std::chrono::milliseconds(1), std::chrono::milliseconds(5)),
      [](const Result<void>&) {}};
};

TEST_F(BackgroundWriterTest, SkipsContentThatIsReplacedBeforeItsTurn) {
  std::vector<int> confirmed;
  for (const int content : {1, 2, 3}) {
    writer_->Write(Writing(content), [&confirmed, content] { confirmed.push_back(content); });
  }
  EXPECT_TRUE(Await());
  EXPECT_THAT(written_, ElementsAre(1, 3));
  EXPECT_THAT(confirmed, ElementsAre(1, 3));
}

TEST_F(BackgroundWriterTest, TellsOfAFailureAndTriesAgainUntilItWorks) {
  full_ = true;
  writer_->Write(Writing(1));
  EXPECT_FALSE(Await());
  EXPECT_FALSE(Await());
  full_ = false;
  ASSERT_TRUE(test::RunUntil(loop_, [this] { return writer_->outcome().ok(); }));
  EXPECT_THAT(written_, ElementsAre(1));
}

TEST_F(BackgroundWriterTest, WritesTheNewestBeforeItGoes) {
  writer_->Write(Writing(1));
  writer_->Write(Writing(2));
  writer_.reset();
  EXPECT_THAT(written_, ElementsAre(1, 2));
}

}  // namespace
}  // namespace hotconf
