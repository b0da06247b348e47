// Saves through a model of the disk, which knows what a power cut may lose.
#include "agent/engine/state/state_dir.h"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <set>

#include "states.h"
#include "tests/unit/support/files.h"

namespace hotconf::test {
namespace {

namespace fs = std::filesystem;

// By path within the folder. A subfolder's ends in a slash.
using Image = std::map<std::string, std::string>;

// A file's content is durable once it has been synced, and a name once its folder has.
class ModelDisk {
 public:
  explicit ModelDisk(fs::path root) : root_(std::move(root)) { active = this; }
  ModelDisk(const ModelDisk&) = delete;
  ModelDisk& operator=(const ModelDisk&) = delete;
  ~ModelDisk() { active = nullptr; }

  static inline ModelDisk* active = nullptr;
  // Before each sync, which fails as on a full disk unless this returns true.
  std::function<bool()> before_sync = [] { return true; };

  int Sync(int fd) {
    const fs::path path = fs::read_symlink("/proc/self/fd/" + std::to_string(fd));
    if (!path.native().starts_with(root_.native())) return 0;
    if (!before_sync()) {
      errno = ENOSPC;
      return -1;
    }
    if (!fs::is_directory(path)) {
      synced_[InodeOf(path)] = *ReadFile(path, kMiB);
      return 0;
    }
    const auto is_in_it = [&](const auto& file) {
      std::string name = file.first;
      if (name.ends_with('/')) name.pop_back();
      return (root_ / name).parent_path() == path;
    };
    std::erase_if(durable_, is_in_it);
    for (const auto& file : Visible()) {
      if (is_in_it(file)) durable_.insert(file);
    }
    return 0;
  }

  // The names as they are now, each with the content that is durable.
  Image Visible() const {
    Image image;
    for (const fs::path& path : fs::recursive_directory_iterator(root_)) {
      const std::string name = path.lexically_relative(root_);
      if (fs::is_directory(path)) {
        image[name + "/"];
        continue;
      }
      const std::string now = *ReadFile(path, kMiB);
      const auto synced = synced_.find(InodeOf(path));
      image[name] = synced != synced_.end() && synced->second == now ? now : "torn";
    }
    return image;
  }

  // Each name is as it was at the last sync of its folder, or as it is now if `reached` says so.
  Image AfterPowerCut(const std::function<bool(const std::string&)>& reached) const {
    Image image = durable_;
    std::erase_if(image, [&](const auto& file) { return reached(file.first); });
    for (const auto& file : Visible()) {
      if (reached(file.first)) image.insert(file);
    }
    if (!image.contains("blobs/")) {
      std::erase_if(image, [](const auto& file) { return file.first.starts_with("blobs/"); });
    }
    return image;
  }

 private:
  static ino_t InodeOf(const fs::path& path) {
    struct stat file {};
    stat(path.c_str(), &file);
    return file.st_ino;
  }

  const fs::path root_;
  std::map<ino_t, std::string> synced_;
  Image durable_;
};

class StateDirTest : public testing::Test {
 protected:
  Result<void> Save() {
    texts_[edited_.state().generation] = TextsIn(edited_.state());
    Result<void> saved = folder_->Save(edited_.state(), edited_.rules(), false);
    if (saved.ok()) promised_ = edited_.state().generation;
    return saved;
  }

  void Restart() {
    folder_.reset();
    folder_ = *StateDir::Open(path_);
  }

  // Whichever names have reached the disk, a start finds the last save or a later one, whole.
  void CutThePower() {
    const auto is_index = [](const std::string& name) { return name == "state.json"; };
    for (const auto& reached : std::vector<std::function<bool(const std::string&)>>{
             [](const std::string&) { return false; }, [](const std::string&) { return true; },
             is_index, std::not_fn(is_index)}) {
      Image image = disk_.AfterPowerCut(reached);
      std::erase_if(image, [](const auto& file) { return file.first.ends_with('/'); });
      if (!tried_.insert(image).second) continue;
      const TempDir copy;
      for (const auto& [name, bytes] : image) copy.Write(name, bytes);
      const FoundState found = (*StateDir::Open(copy.path()))->TakeFound();
      ASSERT_FALSE(found.damage) << found.damage->ToString();
      ASSERT_GE(found.saved ? found.saved->generation : 0, promised_);
      if (!found.saved) continue;
      ASSERT_EQ(TextsIn(*found.saved), texts_.at(found.saved->generation));
    }
  }

  // Whether it holds just those blobs that its index needs.
  bool IsTidy() const {
    std::set<fs::path> needed;
    const auto read = [&](const std::string& name) {
      return ReadFile(*needed.insert(path_ / "blobs" / name).first, kMiB);
    };
    return DecodeState(*ReadFile(path_ / "state.json", kMiB), read).ok() &&
           std::ranges::equal(needed, ListFolder(path_ / "blobs"));
  }

  const TempDir temp_;
  const fs::path path_ = fs::canonical(temp_.path());
  ModelDisk disk_{path_};
  EditedState edited_{70, /*seed=*/1};
  std::unique_ptr<StateDir> folder_ = *StateDir::Open(path_);
  std::map<uint64_t, std::string> texts_;  // By generation.
  uint64_t promised_ = 0;
  std::set<Image> tried_;
};

TEST_F(StateDirTest, APowerCutAtAnyStepLeavesAWholeState) {
  disk_.before_sync = [this] {
    CutThePower();
    return true;
  };
  for (int step = 0; step < 5; ++step) {
    ASSERT_TRUE(Save().ok());
    tried_.clear();  // More has been promised.
    CutThePower();
    EXPECT_TRUE(IsTidy());
    edited_.Edit();
  }
}

TEST_F(StateDirTest, AFullDiskAtAnyStepLeavesAWholeStateAndNothingElse) {
  ASSERT_TRUE(Save().ok());
  int failures = 0;
  for (const bool restart : {false, true}) {
    for (int room = 0;; ++room) {
      edited_.SetConfigMap("1",
                           std::to_string(edited_.state().generation) + std::string(2000, 'x'));
      edited_.Judge();
      disk_.before_sync = [left = room]() mutable { return left-- > 0; };
      if (Save().ok()) break;
      ++failures;
      CutThePower();
      if (restart) Restart();
    }
    EXPECT_TRUE(IsTidy());
  }
  EXPECT_GT(failures, 10);
}

TEST_F(StateDirTest, SavesThatFailLeaveNothingBehind) {
  ASSERT_TRUE(Save().ok());
  for (int step = 0; step < 3; ++step) {
    edited_.RewriteFile();
    disk_.before_sync = [left = 4]() mutable { return left-- > 0; };
    ASSERT_FALSE(Save().ok());
    EXPECT_TRUE(IsTidy());
  }
}

TEST_F(StateDirTest, TheNextSaveMendsWhatOthersHaveDoneToTheBlobs) {
  ASSERT_TRUE(Save().ok());
  fs::rename(path_ / "blobs", path_ / "elsewhere");
  temp_.Write("blobs/.left-by-a-crash.new", "x");
  ASSERT_TRUE(Save().ok());
  EXPECT_TRUE(IsTidy());
}

}  // namespace
}  // namespace hotconf::test

// Takes the place of the C library's in this program.
extern "C" int fsync(int fd) {  // NOLINT(readability-*)
  hotconf::test::ModelDisk* disk = hotconf::test::ModelDisk::active;
  return disk != nullptr ? disk->Sync(fd) : static_cast<int>(syscall(SYS_fsync, fd));
}
