#include "agent/roles/admission/ruling.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "config/fault.h"

namespace hotconf::guard {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const ObjectId kEdited{kConfigMapKind, "shop", "app"};
const Error kOwnFault = FaultIn(
    Entry{.key = "a", .origin = std::make_shared<const Origin>(Origin{.object = kEdited})}, "bad");
const Error kOthersFault = FaultIn(Entry{.key = "b",
                                         .origin = std::make_shared<const Origin>(
                                             Origin{.object = {kConfigMapKind, "bank", "app"}})},
                                   "private");

Ruling RulingOn(const Preview& preview) {
  Ruling ruling;
  AddPreview(preview, kEdited, ruling);
  AddPreview(preview, kEdited, ruling);  // As from a second consumer that agrees.
  return ruling;
}

TEST(Ruling, DeniesEveryErrorThatBreaksAValidConfiguration) {
  const Ruling ruling =
      RulingOn({.complete = true, .was_valid = true, .introduced = {kOwnFault, kOthersFault}});
  EXPECT_THAT(ruling.errors, ElementsAre(kOwnFault, kOthersFault));
  EXPECT_THAT(ruling.warnings, IsEmpty());
}

TEST(Ruling, DeniesOnlyItsOwnErrorsWhileAnotherLayerIsBrokenOrUnknown) {
  for (const bool complete : {true, false}) {
    const Ruling ruling = RulingOn(
        {.complete = complete, .was_valid = !complete, .introduced = {kOwnFault, kOthersFault}});
    EXPECT_THAT(ruling.errors, ElementsAre(kOwnFault));
    EXPECT_THAT(ruling.warnings,
                ElementsAre("still invalid: configMap bank/app: b: see `hotconf status`"));
  }
}

TEST(Ruling, WarnsOfWhatRemainsAndWhatIsHeld) {
  const Ruling ruling = RulingOn({.remaining = {kOwnFault}, .holds = {{.key = "port"}}});
  EXPECT_THAT(ruling.errors, IsEmpty());
  EXPECT_THAT(ruling.warnings,
              ElementsAre("port: ignoring non-reloadable configuration change (restart required to "
                          "update)",
                          "still invalid: configMap shop/app: a: bad"));
}

TEST(ReadProposal, TakesWhatTheObjectLacksFromTheReview) {
  const Result<Proposal> proposal = ReadProposal(
      R"({"metadata": {"labels": {"team": "a"}}, "data": {"k": "v"}})", kEdited, false);
  ASSERT_TRUE(proposal.ok());
  EXPECT_EQ(proposal->object->id, kEdited);
  EXPECT_EQ(proposal->object->entries.size(), 1);
  EXPECT_EQ(proposal->labels, (Labels{{"team", "a"}}));
  EXPECT_EQ(ReadProposal("", kEdited, /*deleted=*/true)->object->id, kEdited);
  EXPECT_FALSE(ReadProposal("", kEdited, false).ok());
  EXPECT_FALSE(ReadProposal("[]", kEdited, false).ok());
}

}  // namespace
}  // namespace hotconf::guard
