#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "agent/roles/outputs/delivery/events.h"
#include "agent/roles/outputs/folder/folder.h"
#include "agent/roles/outputs/folder/folder_watch.h"
#include "agent/roles/outputs/role/content.h"
#include "agent/roles/outputs/role/record_file.h"
#include "base/core/log.h"
#include "base/loop/worker.h"

namespace hotconf::outputs {

// Does a delivery's jobs on its folder, in order and off the loop, and watches the folder. Loop
// thread only.
class FolderWriter {
 public:
  using Done = std::function<void(delivery::Finished::Result)>;

  struct Survey {
    ContentPtr found;
    ContentPtr kept;  // May be null.
    bool kept_is_verified = false;
    std::filesystem::path record_path;
    LoadedRecords loaded;
  };

  // `settings` must outlive it.
  FolderWriter(Loop& loop, const Settings& settings, Logger logger, std::function<void()> on_event);
  FolderWriter(const FolderWriter&) = delete;
  FolderWriter& operator=(const FolderWriter&) = delete;
  // Waits for the disk, and leaves only what is in use.
  ~FolderWriter();

  // Unless `with_record`, removes any record that is in the folder, as it would grow stale.
  void Look(bool with_record, std::function<void(Result<Survey>)> done);
  void Stage(const ContentPtr& content, folder::Folder::Staging how, const Done& done);
  void Swap(const ContentPtr& content, const Done& done);
  // A null `content` keeps none.
  void Keep(const ContentPtr& content, bool verified, const Done& done);
  void Sweep(const Done& done);

  // Where the last Stage() has left its files.
  const std::filesystem::path& staged() const { return staged_; }

 private:
  using Paths = std::vector<std::filesystem::path>;

  Paths FoldersOf(const Content& content) const;

  const Settings& settings_;
  const Logger logger_;
  std::filesystem::path staged_;
  folder::FolderWatch watch_;
  folder::Folder folder_;  // Used on worker_ alone.
  Worker worker_;
};

}  // namespace hotconf::outputs
