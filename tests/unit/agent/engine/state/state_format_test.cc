#include "agent/engine/state/state_format.h"

#include <gtest/gtest.h>

#include "states.h"

namespace hotconf::test {
namespace {

class StateFormat : public testing::Test {
 protected:
  EncodedState Encode(const EditedState& edited, const EncodedState* earlier = nullptr) {
    offered_ = 0;
    const auto write = [this](const std::string& name, std::string_view bytes) {
      offered_ += bytes.size();
      blobs_[name] = bytes;
      return BlobClaim();
    };
    return EncodeState(edited.state(), {edited.rules()}, write, earlier);
  }

  SavedState Decode(const EncodedState& encoded) {
    return *DecodeState(encoded.index, [this](const std::string& name) { return blobs_.at(name); });
  }

  std::map<std::string, std::string> blobs_;
  size_t offered_ = 0;  // The bytes of the blobs that the last Encode() made.
};

TEST_F(StateFormat, TakingPartsFromTheLastSaveChangesNothing) {
  EditedState edited(300, /*seed=*/1);
  EncodedState encoded = Encode(edited);
  for (int step = 0; step < 20; ++step) {
    edited.Edit();
    encoded = Encode(edited, &encoded);
    ASSERT_EQ(encoded.index, Encode(edited).index) << step;
  }
  EXPECT_EQ(TextsIn(Decode(encoded)), TextsIn(edited.state()));
}

TEST_F(StateFormat, ASaveCostsAboutWhatHasChanged) {
  EditedState edited(2000, /*seed=*/1);
  const EncodedState first = Encode(edited);
  const size_t whole = offered_;
  Encode(edited, &first);
  EXPECT_EQ(offered_, 0);
  edited.SetConfigMap("1000a", "new");
  edited.Judge();
  EXPECT_LT(Encode(edited, &first).index.size() + offered_, whole / 5);
}

TEST_F(StateFormat, WhatWasSharedIsSharedAgain) {
  EditedState edited(600, /*seed=*/1);
  edited.RewriteFile();
  edited.RewriteFile();
  const SavedState read = Decode(Encode(edited));
  ASSERT_EQ(TextsIn(read), TextsIn(edited.state()));
  const Change& older = read.history.attempts().at(1)->changes.back();
  const Change& newer = read.history.attempts().at(2)->changes.back();
  EXPECT_EQ(older.after, newer.before);
  EXPECT_EQ(newer.after, FindValue(read.values, newer.key));
  EXPECT_EQ(newer.after->entry, read.last_good.at("file").front()->entries.back());
  EXPECT_EQ(newer.after->bytes, newer.after->entry->bytes);
}

}  // namespace
}  // namespace hotconf::test
