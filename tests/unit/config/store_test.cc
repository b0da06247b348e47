#include "config/store.h"

#include <gtest/gtest.h>

#include <thread>

namespace hotconf {
namespace {

TEST(SnapshotStore, ReadersSeeWholeGenerationsThatNeverGoBack) {
  constexpr uint64_t kLast = 2000;
  SnapshotStore store;
  const auto read = [&store] {
    SnapshotReader reader(store);
    for (uint64_t seen = 0; seen < kLast; std::this_thread::yield()) {
      const Snapshot& snapshot = *reader.Current();
      ASSERT_GE(snapshot.generation, seen);
      seen = snapshot.generation;
      ASSERT_EQ(snapshot.digest, seen == 0 ? "" : std::to_string(seen));
    }
  };
  const std::jthread first(read);
  const std::jthread second(read);
  for (uint64_t generation = 1; generation <= kLast; ++generation) {
    store.Publish(
        std::make_shared<const Snapshot>(Snapshot{generation, std::to_string(generation)}));
  }
}

}  // namespace
}  // namespace hotconf
