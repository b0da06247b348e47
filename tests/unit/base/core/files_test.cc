#include "base/core/files.h"

#include <fcntl.h>
#include <gtest/gtest.h>

#include "tests/unit/support/files.h"

namespace hotconf {
namespace {

TEST(TryLockFolder, TellsAHeldLockFromAFailure) {
  const test::TempDir folder;
  UniqueFd first(open(folder.path().c_str(), O_RDONLY));
  const UniqueFd second(open(folder.path().c_str(), O_RDONLY));
  EXPECT_TRUE(*TryLockFolder(first.get()));
  EXPECT_FALSE(*TryLockFolder(second.get()));
  first = UniqueFd();
  EXPECT_TRUE(*TryLockFolder(second.get()));
  EXPECT_FALSE(TryLockFolder(first.get()).ok());
}

}  // namespace
}  // namespace hotconf
