#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "tests/unit/support/files.h"
#include "tests/unit/support/wait.h"
#include "watchers/file/file_source.h"
#include "watchers/file/scanner.h"

#include "entries.h"

namespace hotconf {
namespace {

namespace fs = std::filesystem;
using std::chrono_literals::operator""h;
using std::chrono_literals::operator""ms;
using test::Entries;
using test::EntriesOf;
using ::testing::ElementsAre;

// No timer fires within a test, so whatever arrives was brought by an event alone.
constexpr FileTiming kEventsOnly{1h, 1h, 1h, 1h};
constexpr FileTiming kQuickToConfirm{1h, 1h, 20ms, 1h};

class FileWatch : public ::testing::Test {
 protected:
  fs::path At(const fs::path& name) const { return dir.path() / name; }

  void Open(const fs::path& name, bool directory, const FileTiming& timing = kEventsOnly) {
    source = OpenFileSource(loop, {At(name), directory, /*recursive=*/true, timing}, {}, [this] {
      const Entries entries = EntriesOf(source->state());
      if (seen.empty() || seen.back() != entries) seen.push_back(entries);
    });
    ASSERT_TRUE(Until([&] { return source->state().loaded; }));
  }
  bool Until(const std::function<bool()>& condition) { return test::RunUntil(loop, condition); }
  bool Becomes(const Entries& wanted) {
    return Until([&] { return EntriesOf(source->state()) == wanted; });
  }
  bool Refreshed() {
    bool done = false;
    source->Refresh([&done] { done = true; });
    return !done && Until([&] { return done; });
  }

  void SaveByRename(const fs::path& name, std::string_view text) const {
    fs::rename(dir.Write(".staged", text), At(name));
  }
  void Link(const fs::path& target, const fs::path& name) const {
    fs::create_symlink(target, At(".link"));
    fs::rename(At(".link"), At(name));
  }
  void SwapVolume(const Entries& files) {
    const std::string next = ".." + std::to_string(swaps + 1);
    for (const auto& [key, text] : files) dir.Write(fs::path("volume") / next / key, text);
    Link(next, "volume/..data");
    for (const auto& [key, text] : files) {
      if (!fs::is_symlink(At("volume") / key)) Link("..data/" + key, "volume/" + key);
    }
    fs::remove_all(At("volume/.." + std::to_string(swaps++)));
  }

  test::TempDir dir;
  int swaps = 0;
  Loop loop;
  std::vector<Entries> seen;
  std::unique_ptr<Source> source;
};

TEST_F(FileWatch, EveryWayOfSavingArrivesWithNoTimer) {
  dir.Write("a", "0");
  Open("a", false);
  dir.Write("a", "in place");
  ASSERT_TRUE(Becomes({{"", "in place"}}));
  SaveByRename("a", "renamed");
  ASSERT_TRUE(Becomes({{"", "renamed"}}));
  fs::rename(At("a"), At("a~"));
  dir.Write("a", "anew");
  ASSERT_TRUE(Becomes({{"", "anew"}}));
  std::ofstream(At("a"), std::ios::app) << "!";
  ASSERT_TRUE(Becomes({{"", "anew!"}}));
  EXPECT_EQ(seen.size(), 5);
}

TEST_F(FileWatch, FollowsLinksAndTheirTargets) {
  dir.Write("one/a", "1");
  dir.Write("two/a", "2");
  Link("one", "current");
  fs::create_directory(At("conf"));
  Link("../current/a", "conf/a");
  Link(At("later"), "conf/b");
  Open("conf", true);
  dir.Write("one/a", "edited");
  ASSERT_TRUE(Becomes({{"a", "edited"}}));
  Link("two", "current");
  ASSERT_TRUE(Becomes({{"a", "2"}}));
  dir.Write("later", "3");
  ASSERT_TRUE(Becomes({{"a", "2"}, {"b", "3"}}));
}

TEST_F(FileWatch, SeesAWriteThroughAnotherHardLink) {
  fs::create_hard_link(dir.Write("elsewhere/a", "1"), At("a"));
  Open("a", false);
  dir.Write("elsewhere/a", "2");
  EXPECT_TRUE(Becomes({{"", "2"}}));
}

TEST_F(FileWatch, TakesAVolumeAsOneUnit) {
  const Entries first{{"a", "1"}, {"b", "1"}, {"c", "1"}};
  const Entries second{{"a", "2"}, {"b", ""}, {"d", "2"}};
  SwapVolume(first);
  Open("volume", true);
  SwapVolume(second);
  ASSERT_TRUE(Becomes(second));
  EXPECT_THAT(seen, ElementsAre(first, second));
}

TEST_F(FileWatch, FollowsAFileInAVolume) {
  SwapVolume({{"a", "1"}});
  Open("volume/a", false);
  for (const char* text : {"2", "", "3"}) {
    SwapVolume({{"a", text}});
    ASSERT_TRUE(Becomes({{"", text}}));
  }
}

TEST_F(FileWatch, TakesAFolderThatALinkPutInPlaceAsOneUnit) {
  for (const char* name : {"one/a", "one/b", "two/a"}) dir.Write(name, name);
  dir.Write("two/c", "");
  Link("one", "current");
  Open("current", true);
  Link("two", "current");
  ASSERT_TRUE(Becomes({{"a", "two/a"}, {"c", ""}}));
  EXPECT_EQ(seen.size(), 2);
}

TEST_F(FileWatch, SeesFoldersLinksAndFilesComeAndGo) {
  dir.Write("conf/a", "1");
  Open("conf", true, kQuickToConfirm);
  dir.Write("conf/sub/deep/b", "2");
  fs::create_hard_link(dir.Write("c", "3"), At("conf/c"));
  ASSERT_TRUE(Becomes({{"a", "1"}, {"c", "3"}, {"sub/deep/b", "2"}}));
  fs::rename(At("conf/sub"), At("conf/moved"));
  dir.Write("conf/moved/deep/b", "");
  fs::remove(At("conf/a"));
  ASSERT_TRUE(Becomes({{"c", "3"}, {"moved/deep/b", ""}}));
}

TEST_F(FileWatch, ResumesWhenItsParentsReturn) {
  Open("x/y/a", false, kQuickToConfirm);
  for (const char* text : {"1", "2"}) {
    ASSERT_TRUE(Until([&] { return source->state().missing; }));
    EXPECT_TRUE(source->state().objects.empty());
    dir.Write("x/y/a", text);
    ASSERT_TRUE(Becomes({{"", text}}));
    EXPECT_FALSE(source->state().missing);
    fs::remove_all(At("x"));
  }
}

TEST_F(FileWatch, KeepsThePointersOfWhatHasNotChanged) {
  dir.Write("a", "1");
  dir.Write("b", "1");
  Open("", true);
  const auto first = source->state().objects.at(0);
  SaveByRename("a", "1");
  fs::permissions(At("b"), fs::perms::owner_exec, fs::perm_options::add);
  ASSERT_TRUE(Refreshed());
  EXPECT_EQ(source->state().objects.at(0), first);
  EXPECT_EQ(seen.size(), 1);
  dir.Write("b", "2");
  ASSERT_TRUE(Refreshed());
  EXPECT_EQ(seen.back(), (Entries{{"a", "1"}, {"b", "2"}}));
  EXPECT_EQ(source->state().objects.at(0)->entries[0].bytes, first->entries[0].bytes);
}

TEST_F(FileWatch, TellsOfARewriteThatAReaderMayHaveMet) {
  dir.Write("a", "1");
  Open("", true);
  SaveByRename("a", "1");
  fs::permissions(At("a"), fs::perms::owner_exec, fs::perm_options::add);
  ASSERT_TRUE(Refreshed());
  EXPECT_FALSE(source->state().rewritten);

  std::ofstream writer(At("a"));
  ASSERT_TRUE(Until([&] { return source->state().writing; }));
  const SteadyTime under_way = std::chrono::steady_clock::now();
  writer << "1";
  writer.close();
  ASSERT_TRUE(Until([&] { return source->state().rewritten && !source->state().writing; }));
  EXPECT_LT(source->state().rewritten, under_way);
  EXPECT_EQ(seen.size(), 1);
}

TEST_F(FileWatch, TellsWhoMayReadAFile) {
  dir.Write("a", "1");
  Open("", true);
  const struct {
    fs::perms mode;
    Readers readers;
  } cases[] = {{fs::perms{0600}, kOwnerOnly},
               {fs::perms{0640}, {.everyone = false, .group = getegid()}},
               {fs::perms{0644}, {}}};
  for (const auto& test : cases) {
    fs::permissions(At("a"), test.mode);
    ASSERT_TRUE(Refreshed());
    EXPECT_EQ(source->state().objects.at(0)->entries.at(0).readers, test.readers);
  }
}

TEST_F(FileWatch, WaitsForASlowWriterAndSaysSo) {
  dir.Write("a", "old");
  Open("", true, kQuickToConfirm);
  std::ofstream writer(At("a"));
  writer << "half" << std::flush;
  dir.Write("b", "other");
  ASSERT_TRUE(Until([&] { return source->state().fault.has_value(); }));
  EXPECT_THAT(source->state().fault->message, ::testing::StartsWith("a is still open"));
  ASSERT_TRUE(Refreshed());
  ASSERT_TRUE(Becomes({{"a", "old"}, {"b", "other"}}));
  writer << " and half";
  writer.close();
  ASSERT_TRUE(Becomes({{"a", "half and half"}, {"b", "other"}}));
  EXPECT_FALSE(source->state().fault.has_value());
}

TEST_F(FileWatch, TakesAWriteThatIsNeverClosed) {
  dir.Write("a", "1234");
  Open("a", false, {1h, 1h, 20ms, 50ms});
  fs::resize_file(At("a"), 2);
  EXPECT_TRUE(Becomes({{"", "12"}}));
}

TEST_F(FileWatch, ARefreshMayDestroyTheSource) {
  dir.Write("a", "1");
  Open("a", false);
  int calls = 0;
  for (int i = 0; i < 3; ++i) {
    source->Refresh([&] {
      if (++calls == 2) source.reset();
    });
  }
  ASSERT_TRUE(Until([&] { return source == nullptr; }));
  EXPECT_EQ(calls, 2);
}

TEST_F(FileWatch, RapidSavesInPlaceNeverTear) {
  constexpr int kSaves = 2000;
  const auto half = [](int save) { return std::string(20'000, 'x') + std::to_string(save) + ";"; };
  dir.Write("a", half(0) + half(0));
  Open("a", false, {.rescan_interval = 1h, .confirm_delay = 5000ms});
  const std::jthread writer([&] {
    for (int save = 1; save <= kSaves; ++save) {
      std::ofstream(At("a")) << half(save) << std::flush << half(save);
    }
  });
  ASSERT_TRUE(Becomes({{"", half(kSaves) + half(kSaves)}}));
  for (const Entries& state : seen) {
    const std::string& text = state.at("");
    const std::string first = text.substr(0, text.find(';') + 1);
    ASSERT_TRUE(!text.empty() && text == first + first) << text.size() << " bytes";
  }
}

// With a Scanner, a test chooses the moment of each look.
class FileScan : public FileWatch {
 protected:
  void Begin(const FileTiming& timing, Result<UniqueFd> descriptor = Inotify::OpenDescriptor()) {
    scanner = std::make_unique<Scanner>(FileOptions{At("conf"), true, true, timing}, Limits{},
                                        std::move(descriptor));
    ASSERT_TRUE(scanner->Look({}).state.loaded);
  }
  Entries Look() { return EntriesOf(scanner->Look({}).state); }

  std::unique_ptr<Scanner> scanner;
};

TEST_F(FileScan, HoldsBackWhatMayBeHalfASave) {
  for (const char* name : {"conf/emptied", "conf/removed"}) dir.Write(name, "1");
  Begin(kEventsOnly);
  dir.Write("conf/emptied", "");
  fs::remove(At("conf/removed"));
  fs::create_directory(At("conf/new"));
  std::ofstream unwatched(At("conf/new/a"));
  unwatched << "half" << std::flush;
  for (int look = 0; look < 2; ++look) {
    EXPECT_EQ(Look(), (Entries{{"emptied", "1"}, {"removed", "1"}}));
  }
  unwatched << " and half";
  unwatched.close();
  EXPECT_EQ(Look().at("new/a"), "half and half");
}

TEST_F(FileScan, IgnoresEventsForOtherNames) {
  dir.Write("conf/a", "1");
  Begin(kEventsOnly);
  for (const char* name : {"neighbour", "conf/.a.swp", "conf/a~"}) dir.Write(name, "");
  EXPECT_FALSE(scanner->Drain());
  dir.Write("conf/a", "2");
  EXPECT_TRUE(scanner->Drain());
}

TEST_F(FileScan, AFolderThatIsRemovedNeverShowsInPart) {
  for (const char* name : {"conf/a", "conf/b"}) dir.Write(name, "1");
  const Entries both{{"a", "1"}, {"b", "1"}};
  Begin({1h, 1h, 100ms, 1h});
  fs::remove(At("conf/a"));
  ASSERT_EQ(Look(), both);
  fs::remove_all(At("conf"));
  std::this_thread::sleep_for(100ms);  // Now the absence of a is confirmed, but not that of b.
  EXPECT_EQ(Look(), both);
  EXPECT_TRUE(Until([&] { return scanner->Look({}).state.missing; }));
}

TEST_F(FileScan, WithoutInotifyAChangeMustBeSeenTwice) {
  dir.Write("conf/a", "1");
  Begin(kQuickToConfirm, Error{"there is none"});
  dir.Write("conf/a", "2");
  const Scanner::Outcome outcome = scanner->Look({});
  EXPECT_TRUE(outcome.polling);
  EXPECT_THAT(outcome.state.notes, ElementsAre("polling, because there is none"));
  EXPECT_EQ(EntriesOf(outcome.state), (Entries{{"a", "1"}}));
  EXPECT_TRUE(Until([&] { return Look() == Entries{{"a", "2"}}; }));
}

}  // namespace
}  // namespace hotconf
