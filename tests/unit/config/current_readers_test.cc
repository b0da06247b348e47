#include "config/current_readers.h"

#include <gtest/gtest.h>

#include <memory>

#include "layers.h"

namespace hotconf {
namespace {

TEST(CurrentReaders, GivesEntriesOfVersion1TheFormOfTodays) {
  Layer saved = *test::FileLayer("sites: {a.com: {port: 80, tls: false, workers: auto}}");
  for (EntryPtr& entry : saved.entries) {
    auto bare = std::make_shared<Entry>(*entry);
    bare->form = {};
    entry = bare;
  }
  const LayerPtr today = test::FileLayer("sites: {a.com: {port: 80, tls: true, workers: 4}}");
  const LayerPtr wanted = test::FileLayer("sites: {a.com: {port: 80, tls: false, workers: auto}}");

  const LayerPtr updated = CurrentReaders({today}).Update(std::make_shared<const Layer>(saved));
  ASSERT_EQ(updated->entries.size(), 3);
  for (size_t i = 0; i < updated->entries.size(); ++i) {
    EXPECT_EQ(*updated->entries[i]->bytes, *wanted->entries[i]->bytes);
    EXPECT_TRUE(updated->entries[i]->form == wanted->entries[i]->form) << wanted->entries[i]->key;
  }
}

}  // namespace
}  // namespace hotconf
