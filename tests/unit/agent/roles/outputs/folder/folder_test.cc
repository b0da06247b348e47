#include "agent/roles/outputs/folder/folder.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <map>
#include <random>

#include "tests/unit/support/files.h"
#include "tests/unit/support/wait.h"

namespace hotconf::folder {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using ::testing::HasSubstr;
using Tree = std::map<std::string, std::string>;

FilesPtr FilesOf(const Tree& tree) {
  Files files;
  for (const auto& [name, text] : tree) files.push_back({name, MakeBytes(text)});
  return std::make_shared<const Files>(std::move(files));
}

// What a program sees. A dangling link or an empty folder shows too.
Tree Visible(const fs::path& folder, const std::string& prefix = "") {
  Tree tree;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = prefix + entry.path().filename().native();
    if (name.starts_with("..")) continue;
    if (entry.is_directory() && !fs::is_empty(entry)) {
      tree.merge(Visible(entry, name + "/"));
    } else {
      const Result<std::string> text = ReadFile(entry, kMiB);
      tree[name] = text.ok() ? *text : "(no file)";
    }
  }
  return tree;
}

// "written", "in place", or the error.
std::string Put(Folder& folder, const Tree& tree) {
  const auto staged = folder.Stage(FilesOf(tree), {});
  if (!staged.ok()) return staged.error().ToString();
  if (!staged->set) return "in place";
  const Result<void> committed = folder.Commit().swap.outcome;
  return committed.ok() ? "written" : committed.error().ToString();
}

class EachLayout : public ::testing::TestWithParam<Layout> {
 protected:
  test::TempDir temp_;
  fs::path out_ = temp_.path() / "out";
  Folder folder_{
      {.path = out_, .layout = GetParam(), .sync = false, .verifies = true, .may_undo = true}};
};
INSTANTIATE_TEST_SUITE_P(Folder, EachLayout,
                         ::testing::Values(Layout::kLinked, Layout::kPlain, Layout::kOverwrite));

TEST_P(EachLayout, RemovesOnlyItsOwn) {
  temp_.Write("out/theirs", "kept");
  ASSERT_EQ(Put(folder_, {{"a", "1"}, {"sub/deep/b", "2"}}), "written");
  ASSERT_EQ(Put(folder_, {}), "written");
  EXPECT_EQ(Visible(out_), (Tree{{"theirs", "kept"}}));
  EXPECT_EQ(Put(folder_, {}), "in place");
}

TEST_P(EachLayout, LeavesUnchangedFilesAsTheyAre) {
  ASSERT_EQ(Put(folder_, {{"a", "1"}, {"b", "1"}}), "written");
  fs::create_hard_link(fs::canonical(out_ / "a"), temp_.path() / "first");
  ASSERT_EQ(Put(folder_, {{"a", "1"}, {"b", "2"}}), "written");
  EXPECT_TRUE(fs::equivalent(out_ / "a", temp_.path() / "first"));
}

TEST_P(EachLayout, ShowsNothingUntilTheCommit) {
  ASSERT_EQ(Put(folder_, {{"a", "1"}, {"b", "1"}}), "written");
  const auto staged = folder_.Stage(FilesOf({{"a", "1"}, {"c", "2"}}), {.whole = true});
  EXPECT_EQ(Visible(*staged->set), (Tree{{"a", "1"}, {"c", "2"}}));
  folder_.Discard();
  EXPECT_FALSE(fs::exists(*staged->set));
  EXPECT_EQ(Visible(out_), (Tree{{"a", "1"}, {"b", "1"}}));
}

TEST_P(EachLayout, RepairsEachKindOfDamage) {
  const Tree tree = {{"a", "1"}, {"sub/b", "2"}};
  const std::vector<std::function<void()>> damages = {
      [&] { temp_.Write("out/sub/b", "3"); },
      [&] { fs::rename(temp_.Write("edited", "1 "), out_ / "a"); },
      [&] { fs::permissions(out_ / "a", fs::perms::all); },
      [&] { fs::remove(out_ / "sub/b"); },
      [&] { fs::remove(out_ / "a"), mkfifo((out_ / "a").c_str(), 0644); },
      [&] { fs::remove_all(out_); },
  };
  ASSERT_EQ(Put(folder_, tree), "written");
  for (const auto& damage : damages) {
    damage();
    EXPECT_EQ(Put(folder_, tree), "written");
    EXPECT_EQ(Put(folder_, tree), "in place");
    EXPECT_EQ(Visible(out_), tree);
  }
}

// Once a file is old enough for its stamp to be believed, it is no longer read.
TEST_P(EachLayout, RepairsFilesThatItHasStoppedReading) {
  const FilesPtr files =
      FilesOf({{"edited", "1"}, {"forged", "1"}, {"opened", "1"}, {"same", "1"}});
  const auto repairs = [&](bool reread = false) {
    return folder_.Stage(files, {.reread = reread})->set && folder_.Commit().swap.outcome.ok();
  };
  ASSERT_TRUE(repairs());
  Loop loop;
  ASSERT_TRUE(test::RunUntil(loop, [&] {
    return FileStamp::Of(AT_FDCWD, fs::canonical(out_ / "same"))->ShowsWritesAfter(WallNow());
  }));
  ASSERT_FALSE(repairs());

  temp_.Write("out/edited", "2");
  EXPECT_TRUE(repairs());
  fs::permissions(out_ / "opened", fs::perms::all);
  EXPECT_TRUE(repairs());
  const fs::file_time_type written = fs::last_write_time(out_ / "forged");
  temp_.Write("out/forged", "2");
  fs::last_write_time(out_ / "forged", written);
  EXPECT_EQ(repairs(), GetParam() != Layout::kLinked);
  EXPECT_EQ(repairs(/*reread=*/true), GetParam() == Layout::kLinked);
  EXPECT_EQ(Visible(out_),
            (Tree{{"edited", "1"}, {"forged", "1"}, {"opened", "1"}, {"same", "1"}}));

  EXPECT_EQ(Put(folder_, {{"same", "2"}}), "written");
  EXPECT_EQ(Visible(out_), (Tree{{"same", "2"}}));
}

TEST_P(EachLayout, FollowsNoLinkOutOfTheFolder) {
  const fs::path outside = temp_.Write("outside/b", "untouched").parent_path();
  ASSERT_EQ(Put(folder_, {{"sub/b", "1"}}), "written");
  fs::remove_all(out_ / "sub");
  fs::create_directory_symlink(outside, out_ / "sub");
  fs::create_symlink(outside / "b", out_ / "a");
  EXPECT_THAT(Put(folder_, {{"sub/b", "2"}}),
              HasSubstr(GetParam() != Layout::kLinked ? "a real folder is needed" : "written"));
  EXPECT_EQ(Put(folder_, {{"a", "2"}}), "written");
  temp_.Write("out/..hotconf", R"({"version": 1, "files": ["../outside/b"]})");
  EXPECT_EQ(Put(folder_, {{"c", "3"}}), "written");
  EXPECT_EQ(Visible(outside), (Tree{{"b", "untouched"}}));
}

TEST_P(EachLayout, ChangesNothingIfAForeignFolderIsInTheWay) {
  ASSERT_EQ(Put(folder_, {{"a", "1"}}), "written");
  temp_.Write("out/b/theirs", "kept");
  EXPECT_THAT(Put(folder_, {{"a", "2"}, {"b", "2"}}), HasSubstr("out/b: is a folder with files"));
  EXPECT_EQ(Visible(out_), (Tree{{"a", "1"}, {"b/theirs", "kept"}}));
}

TEST_P(EachLayout, AdmitsEachWriterOnce) {
  ASSERT_EQ(Put(folder_, {{"a", "1"}}), "written");
  Folder second({.path = out_});
  EXPECT_THAT(Put(second, {{"a", "2"}}), HasSubstr("another hotconf"));
}

TEST_P(EachLayout, KeepsACopyThatEditsCannotReach) {
  const Files files = *FilesOf({{"a", "1"}, {"sub/b", "2"}});
  ASSERT_EQ(Put(folder_, {{"a", "1"}, {"sub/b", "2"}}), "written");
  const Folder::Copy copy{files, true};
  ASSERT_TRUE(folder_.Keep(&copy).ok());
  temp_.Write("out/sub/b", "edited");
  folder_.Sweep(0s);
  const Result<Folder::Found> found = folder_.Survey();
  EXPECT_EQ(*found->files.at(1).bytes, "edited");
  ASSERT_EQ(NamesOf(found->kept.value().files), NamesOf(files));
  EXPECT_EQ(*found->kept->files.back().bytes, "2");
}

TEST_P(EachLayout, MendsItsListWithoutASwap) {
  ASSERT_EQ(Put(folder_, {{"a", "1"}}), "written");
  temp_.Write("out/..hotconf", "{");
  EXPECT_EQ(Put(folder_, {{"a", "1"}}), "in place");
  EXPECT_EQ(Manifest::Parse(*ReadFile(out_ / "..hotconf", kMiB))->files, Names{"a"});
}

TEST_P(EachLayout, GivesBackWhatItTookOverUntilThatIsFinal) {
  temp_.Write("out/a", "theirs");
  fs::create_symlink("a", out_ / "link");
  const Tree ours = {{"a", "1"}, {"link", "2"}};
  ASSERT_EQ(Put(folder_, ours), "written");
  ASSERT_EQ(Put(folder_, {}), "written");
  EXPECT_EQ(Visible(out_), (Tree{{"a", "theirs"}, {"link", "theirs"}}));
  EXPECT_EQ(fs::read_symlink(out_ / "link"), "a");

  ASSERT_EQ(Put(folder_, ours), "written");
  const Folder::Copy copy{*FilesOf(ours), true};
  ASSERT_TRUE(folder_.Keep(&copy).ok());
  ASSERT_EQ(Put(folder_, {}), "written");
  EXPECT_EQ(Visible(out_), Tree{});
  EXPECT_EQ(Visible(out_ / "..replaced"), (Tree{{"a", "theirs"}, {"link", "theirs"}}));
}

TEST(Folder, ACopyInACommentComesBackWhole) {
  const test::TempDir temp;
  Folder folder({.path = temp.path(), .layout = Layout::kPlain});
  const Tree tree = {{"binary", std::string("\0\xff", 2)}, {"sub/text", "a\n\u2028b"}};
  Folder::Copy copy{*FilesOf(tree)};
  copy.files[0].mode = 0600;
  ASSERT_TRUE(folder.Keep(&copy).ok());
  EXPECT_THAT(*ReadFile(temp.path() / "..earlier", kMiB), ::testing::MatchesRegex("#[ -~]*\n"));
  EXPECT_EQ(fs::status(temp.path() / "..earlier").permissions(), fs::perms(0600));
  const Files back = folder.Survey()->kept.value().files;
  ASSERT_EQ(NamesOf(back), NamesOf(copy.files));
  for (const File& file : back) EXPECT_EQ(*file.bytes, tree.at(file.name));
}

TEST(Folder, ReplacedSetsLinger) {
  const test::TempDir temp;
  Folder folder({.path = temp.path()});
  ASSERT_EQ(Put(folder, {{"a", "1"}}), "written");
  const fs::path old = fs::canonical(temp.path() / "..data");
  ASSERT_EQ(Put(folder, {{"a", "2"}}), "written");
  EXPECT_TRUE(folder.Sweep(1h));
  EXPECT_EQ(Visible(old), (Tree{{"a", "1"}}));
  EXPECT_FALSE(folder.Sweep(0s));
  EXPECT_FALSE(fs::exists(old));
}

TEST(Folder, KeepsAFolderThatItDidNotMake) {
  const test::TempDir temp;
  fs::create_directory(temp.path() / "conf.d");
  Folder folder({.path = temp.path(), .layout = Layout::kPlain});
  ASSERT_EQ(Put(folder, {{"conf.d/a", "1"}}), "written");
  ASSERT_EQ(Put(folder, {}), "written");
  EXPECT_TRUE(fs::is_directory(temp.path() / "conf.d"));
}

// Files turn into folders and back, the layout changes, and each step is a new run.
TEST(Folder, AnySequenceOfSetsEndsAsAsked) {
  const test::TempDir temp;
  temp.Write("theirs", "kept");
  std::mt19937 random(9);
  for (int step = 0; step < 300; ++step) {
    Tree tree;
    for (const std::string top : {"a", "b"}) {
      const std::vector<std::vector<std::string>> shapes = {
          {}, {top}, {top + "/x"}, {top + "/x", top + "/y"}, {top + "/x/z", top + "/y"}};
      for (const std::string& name : shapes[random() % shapes.size()]) {
        tree[name] = std::to_string(random() % 2);
      }
    }
    const auto layout = static_cast<Layout>(random() % 3);
    Folder folder({.path = temp.path(), .layout = layout, .sync = false});
    ASSERT_THAT(Put(folder, tree), ::testing::AnyOf("written", "in place")) << step;
    ASSERT_EQ(Put(folder, tree), "in place") << step;
    folder.Sweep(0s);
    tree["theirs"] = "kept";
    ASSERT_EQ(Visible(temp.path()), tree) << step;
  }
}

class PlainFolder : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(Put(folder_, tree_), "written"); }

  // Whether it took the short way.
  bool Edit(const std::string& name, const std::string& text, std::optional<Names> touched) {
    tree_[name] = text;
    const auto staged = folder_.Stage(FilesOf(tree_), {.touched = std::move(touched)});
    EXPECT_TRUE(staged.ok() && folder_.Commit().swap.outcome.ok());
    EXPECT_EQ(Visible(temp_.path()), tree_);
    return staged.ok() && staged->in_brief;
  }

  test::TempDir temp_;
  Tree tree_ = {{"a", "1"}, {"sub/b", "1"}};
  Folder folder_{{.path = temp_.path(), .layout = Layout::kPlain}};
};

TEST_F(PlainFolder, LooksOnlyAtWhatIsEditedOrWasTouched) {
  EXPECT_TRUE(Edit("a", "2", Names()));
  EXPECT_TRUE(Edit("sub/b", "2", Names{"a", "..hotconf-0123"}));
  EXPECT_FALSE(Edit("a", "3", std::nullopt));
  EXPECT_FALSE(Edit("a", "4", Names{"sub"}));
  EXPECT_FALSE(Edit("c", "1", Names()));
}

TEST_F(PlainFolder, MendsATouchedFileWithTheNextEdit) {
  temp_.Write("sub/b", "x");
  EXPECT_FALSE(Edit("a", "2", Names{"sub/b"}));
  fs::remove(temp_.path() / "a");
  EXPECT_FALSE(Edit("a", "3", Names()));
}

TEST_F(PlainFolder, ALookFindsDamageThatRaisedNoEventUnlessTheFilesAreMany) {
  temp_.Write("sub/b", "x");
  EXPECT_FALSE(Edit("a", "1", Names()));
  for (int number = 0; number < 300; ++number) tree_["file-" + std::to_string(number)] = "1";
  ASSERT_EQ(Put(folder_, tree_), "written");
  EXPECT_TRUE(Edit("a", "1", Names{"sub/b"}));
}

TEST_F(PlainFolder, AnEditThatWasStagedAndDroppedIsNotTakenToBeInPlace) {
  ASSERT_TRUE(folder_.Stage(FilesOf({{"a", "2"}, {"sub/b", "1"}}), {.touched = Names()})->set);
  folder_.Discard();
  EXPECT_EQ(Visible(temp_.path()), tree_);
  EXPECT_TRUE(Edit("a", "2", Names()));
}

TEST_F(PlainFolder, AFailedRewriteLeavesNothingBehind) {
  ASSERT_TRUE(folder_.Stage(FilesOf({{"a", "1"}, {"sub/b", "2"}}), {.touched = Names()})->in_brief);
  fs::remove_all(temp_.path() / "sub");
  EXPECT_FALSE(folder_.Commit().swap.outcome.ok());
  EXPECT_EQ(std::distance(fs::directory_iterator(temp_.path()), {}), 2);  // And the manifest.
  EXPECT_FALSE(Edit("sub/b", "2", Names()));
}

TEST(CheckName, RefusesWhatCouldLeaveTheFolderOrMeetOurOwn) {
  for (const char* name : {"a", ".env", "a/b.c", "a/..b", "é x"}) {
    EXPECT_TRUE(CheckName(name).ok()) << name;
  }
  for (const char* name : {"", "/a", "..", "../a", "a/../b", "a//b", "a/", "./a", "..data/a",
                           "..hotconf", "a\nb", "\xff"}) {
    EXPECT_FALSE(CheckName(name).ok()) << name;
  }
  EXPECT_FALSE(CheckName(std::string(256, 'a')).ok());
}

TEST(Manifest, ReadsVersionsOneAndTwo) {
  const std::string stored = R"({"files":["a","b/c"],"folders":["b"],"version":1})"
                             "\n";
  Manifest manifest{{"a", "b/c"}, {"b"}};
  EXPECT_EQ(*Manifest::Parse(stored), manifest);
  manifest.writer = {"place", "content"};
  manifest.inherited["a"] = {0640, 1, 2};
  manifest.borrowed = {"a"};
  EXPECT_EQ(*Manifest::Parse(manifest.Serialize()), manifest);
  EXPECT_FALSE(Manifest::Parse(R"({"version":3})").ok());
}

}  // namespace
}  // namespace hotconf::folder
