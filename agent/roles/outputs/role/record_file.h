#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "agent/roles/outputs/folder/file.h"
#include "agent/roles/outputs/role/record.h"
#include "base/loop/background_writer.h"

namespace hotconf::outputs {

struct LoadedRecords {
  Records records;
  std::optional<Error> damage;  // There is a file, and nothing can be made of it.
};
// Blocking. Fails only if the file cannot be read now, which says nothing of what is in it.
Result<LoadedRecords> LoadRecords(const std::filesystem::path& path);

// Keeps records in a file. One that cannot be brought up to date is emptied, which needs no room,
// so that no later start believes it. Loop thread only.
class RecordFile {
 public:
  enum class Place { kStateDir, kOutputFolder };

  // `changed` is for fault().
  RecordFile(Loop& loop, std::filesystem::path path, Place place, std::function<void()> changed);

  // The file gets the permissions of `like`. `done` runs once it has been tried, perhaps at once.
  void Save(Records records, const folder::File& like, const std::function<void()>& done);
  // Why the last save failed.
  const std::optional<Error>& fault() const { return fault_; }

 private:
  const std::filesystem::path path_;
  const Place place_;
  std::optional<Error> fault_;
  BackgroundWriter writer_;
};

}  // namespace hotconf::outputs
