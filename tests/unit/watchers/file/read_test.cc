#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <filesystem>
#include <string_view>

#include "tests/unit/support/files.h"
#include "watchers/file/file_source.h"
#include "watchers/file/names.h"

#include "entries.h"

namespace hotconf {
namespace {

namespace fs = std::filesystem;
using test::Entries;
using test::EntriesOf;
using ::testing::HasSubstr;

SourceState ReadTree(const fs::path& path, const Limits& limits = {}) {
  return ReadLocalSource({.path = path, .directory = true, .recursive = true}, limits);
}

// "key: message" for each error of the source's object.
std::string Refusals(const SourceState& state) {
  Errors errors = state.objects.at(0)->errors;
  for (Error& error : errors) error.source.clear();
  return ToString(errors);
}

TEST(IsSkippedName, SkipsLeftoversAndNothingElse) {
  for (const std::string_view name : {".a", "..data", "a~", "a.swp", "#a#", "4913", "sedX4b9Qz",
                                      "a.tmp", "a.bak", "a.dpkg-old", "a___jb_tmp___"}) {
    EXPECT_TRUE(IsSkippedName(name)) << name;
  }
  for (const std::string_view name :
       {"a", "a.conf", "a.gz", "#a", "tmp", "sediments", "sed1.conf"}) {
    EXPECT_FALSE(IsSkippedName(name)) << name;
  }
}

TEST(ReadLocalSource, GivesAFileAsADocument) {
  const test::TempDir dir;
  const fs::path file = dir.Write("café/.hidden.yaml", "a: 1\n");
  for (const fs::path& path :
       {file, dir.path() / "café/.././café//.hidden.yaml", fs::relative(file)}) {
    const SourceState state = ReadLocalSource({.path = path}, {});
    ASSERT_EQ(state.objects.size(), 1) << path;
    EXPECT_EQ(state.objects[0]->id, (ObjectId{.kind = kFileKind, .name = path}));
    EXPECT_EQ(*state.objects[0]->document, "a: 1\n");
    EXPECT_TRUE(state.notes.empty());
  }
}

TEST(ReadLocalSource, GivesADirectoryAsEntries) {
  const test::TempDir dir;
  const test::TempDir outside;
  for (const char* name : {"a", "sub/deep/b", ".git/c", "sub/a~"}) dir.Write(name, name);
  dir.Write("empty", "");
  fs::create_symlink(outside.Write("folder/d", "d"), dir.path() / "link");
  fs::create_symlink(outside.path() / "folder", dir.path() / "linked");
  fs::create_symlink("nowhere", dir.path() / "dangling");
  fs::create_symlink("/dev/zero", dir.path() / "device");
  ASSERT_EQ(mkfifo((dir.path() / "pipe").c_str(), 0600), 0);

  const SourceState flat = ReadLocalSource({.path = dir.path() / "", .directory = true}, {});
  EXPECT_EQ(EntriesOf(flat), (Entries{{"a", "a"}, {"empty", ""}, {"link", "d"}}));
  EXPECT_TRUE(flat.objects[0]->entries[0].binary);
  const SourceState tree = ReadTree(dir.path());
  EXPECT_EQ(EntriesOf(tree), (Entries{{"a", "a"},
                                      {"empty", ""},
                                      {"link", "d"},
                                      {"linked/d", "d"},
                                      {"sub/deep/b", "sub/deep/b"}}));
  EXPECT_EQ(Refusals(tree), "");
}

TEST(ReadLocalSource, ReadsAVolumeWhoseLinksLagBehind) {
  const test::TempDir dir;
  dir.Write("..v2/added", "2");
  dir.Write("foreign", "f");
  fs::create_symlink("..v2", dir.path() / "..data");
  fs::create_symlink("..data/removed", dir.path() / "removed");
  EXPECT_EQ(EntriesOf(ReadTree(dir.path())), (Entries{{"added", "2"}, {"foreign", "f"}}));
}

TEST(ReadLocalSource, TakesEveryKeyOfAVolume) {
  const test::TempDir dir;
  for (const char* name : {"..v1/.env", "..v1/x.bak", "..v1/sub/.a", "..v1/..own", ".x", "y.bak"}) {
    dir.Write(name, "1");
  }
  fs::create_symlink("..v1", dir.path() / "..data");
  EXPECT_EQ(EntriesOf(ReadTree(dir.path())),
            (Entries{{".env", "1"}, {"sub/.a", "1"}, {"x.bak", "1"}}));
}

TEST(ReadLocalSource, FollowsAPathAsTheKernelDoes) {
  const test::TempDir temp;
  const std::string root = temp.path();
  temp.Write("a/b/f", "deep");
  temp.Write("a/f", "shallow");
  fs::create_symlink("a//./b/", temp.path() / "relative");
  fs::create_symlink("/.." + root + "/relative", temp.path() / "absolute");
  fs::create_symlink(".", temp.path() / "here");
  const std::pair<std::string, std::string> cases[] = {
      {"/relative/f", "deep"},       {"//absolute/./f", "deep"}, {"/absolute/../f", "shallow"},
      {"/here/here/a/f", "shallow"}, {"/a/f/", "missing"},       {"/a/f/../f", "missing"},
  };
  for (const auto& [path, wanted] : cases) {
    const SourceState state = ReadLocalSource({.path = root + path}, {});
    EXPECT_EQ(state.missing ? "missing" : *state.objects.at(0)->document, wanted) << path;
  }
}

TEST(ReadLocalSource, ReportsWhatIsMissing) {
  const test::TempDir dir;
  for (const fs::path& path : {dir.path() / "no/such", dir.Write("file", "") / "below"}) {
    for (const bool directory : {false, true}) {
      const SourceState state = ReadLocalSource({.path = path, .directory = directory}, {});
      EXPECT_TRUE(state.loaded && state.missing && state.objects.empty()) << path;
    }
  }
}

TEST(ReadLocalSource, RefusesTheWrongKindOfFile) {
  const test::TempDir dir;
  ASSERT_EQ(mkfifo((dir.path() / "pipe").c_str(), 0600), 0);
  EXPECT_THAT(Refusals(ReadLocalSource({.path = dir.path() / "pipe"}, {})), HasSubstr("a pipe"));
  EXPECT_THAT(Refusals(ReadLocalSource({.path = dir.path()}, {})), HasSubstr("`directory`"));
  EXPECT_THAT(Refusals(ReadTree(dir.Write("file", ""))), HasSubstr("`file`"));
}

TEST(ReadLocalSource, RefusesCycles) {
  const test::TempDir dir;
  dir.Write("sub/a", "");
  fs::create_symlink("..", dir.path() / "sub/up");
  fs::create_symlink("self", dir.path() / "self");
  EXPECT_THAT(Refusals(ReadTree(dir.path())), HasSubstr("sub/up: a link leads back"));
  EXPECT_THAT(Refusals(ReadTree(dir.path())), HasSubstr("self: its links lead in a circle"));
  const SourceState state = ReadLocalSource({.path = dir.path() / "self"}, {});
  ASSERT_TRUE(state.fault.has_value());
  EXPECT_EQ(state.fault->source, dir.path() / "self");
}

TEST(ReadLocalSource, NamesTheLimitThatIsPassed) {
  const test::TempDir dir;
  dir.Write("a", "1234");
  dir.Write("b/c/d", "123");
  EXPECT_EQ(Refusals(ReadTree(dir.path(),
                              {.entry_bytes = 4, .object_bytes = 7, .entries = 4, .depth = 2})),
            "");
  const struct {
    Limits limits;
    std::string_view said;
  } cases[] = {
      {{.entry_bytes = 3}, "^a: .*limits.entryBytes"},
      {{.object_bytes = 6}, "limits.objectBytes"},
      {{.entries = 3}, "limits.entries"},
      {{.depth = 1}, "^b/c: .*limits.depth"},
  };
  for (const auto& test : cases) {
    EXPECT_THAT(Refusals(ReadTree(dir.path(), test.limits)),
                ::testing::ContainsRegex(std::string(test.said)));
  }
}

TEST(ReadLocalSource, StopsInATreeThatLinksMultiply) {
  const test::TempDir dir;
  for (int level = 0; level < 60; ++level) {
    const fs::path folder = dir.path() / std::to_string(level);
    fs::create_directory(folder);
    for (const char* name : {"x", "y"}) {
      fs::create_symlink("../" + std::to_string(level + 1), folder / name);
    }
  }
  EXPECT_THAT(Refusals(ReadTree(dir.path() / "0", {.entries = 500})), HasSubstr("limits.entries"));
}

}  // namespace
}  // namespace hotconf
