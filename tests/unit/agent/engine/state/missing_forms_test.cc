#include "agent/engine/state/missing_forms.h"

#include <gtest/gtest.h>

#include <memory>

#include "states.h"

namespace hotconf {
namespace {

TEST(MissingForms, EntriesOfTheFirstReleaseGetTheFormOfTodays) {
  Layer saved = *test::YamlLayer("sites: {a.com: {port: 80, tls: false, workers: auto}}");
  for (EntryPtr& entry : saved.entries) {
    auto bare = std::make_shared<Entry>(*entry);
    bare->form = {};
    entry = bare;
  }
  const LayerPtr today = test::YamlLayer("sites: {a.com: {port: 80, tls: true, workers: 4}}");
  const LayerPtr wanted = test::YamlLayer("sites: {a.com: {port: 80, tls: false, workers: auto}}");

  const LayerPtr updated =
      WithMissingForms(std::make_shared<const Layer>(saved), CurrentReaders({today}));
  ASSERT_EQ(updated->entries.size(), 3);
  for (size_t i = 0; i < updated->entries.size(); ++i) {
    EXPECT_EQ(*updated->entries[i]->bytes, *wanted->entries[i]->bytes);
    EXPECT_TRUE(updated->entries[i]->form == wanted->entries[i]->form) << wanted->entries[i]->key;
  }
}

}  // namespace
}  // namespace hotconf
