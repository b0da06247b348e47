#include "agent/roles/outputs/role/record_file.h"

#include <chrono>
#include <limits>
#include <utility>

#include "agent/roles/outputs/folder/comment.h"
#include "agent/roles/outputs/folder/directory.h"
#include "base/core/files.h"
#include "base/core/json.h"

namespace hotconf::outputs {
namespace {

Result<void> WriteRecords(const std::filesystem::path& path, RecordFile::Place place,
                          const Records& records, folder::File file) {
  const bool in_state_dir = place == RecordFile::Place::kStateDir;
  const Json json = EncodeRecords(records);
  file.name = path.filename();
  file.bytes = MakeBytes(in_state_dir ? DumpJson(json, 2) + "\n" : folder::AsComment(json));
  if (Result<void> made = in_state_dir ? MakeFolder(path.parent_path(), 0700) : Result<void>();
      !made.ok())
    return made;
  const Result<folder::Directory> folder = folder::Directory::Open(path.parent_path());
  return folder.ok() ? folder->Save(file, file.name + ".new", /*sync=*/true) : folder.error();
}

}  // namespace

Result<LoadedRecords> LoadRecords(const std::filesystem::path& path) {
  const Result<std::string> text = ReadFile(path, std::numeric_limits<size_t>::max());
  if (!text.ok() && text.error().code == ErrorCode::kNotFound) return LoadedRecords{};
  if (!text.ok()) return text.error();
  Result<Records> records = ParseRecords(*text);
  if (!records.ok()) return LoadedRecords{.damage = records.error().In(path.native())};
  return LoadedRecords{*std::move(records)};
}

RecordFile::RecordFile(Loop& loop, std::filesystem::path path, Place place,
                       std::function<void()> changed)
    : path_(std::move(path)),
      place_(place),
      writer_(loop, Backoff(std::chrono::milliseconds(100), std::chrono::seconds(5)),
              [this, tell = std::move(changed)](const Result<void>& outcome) {
                const auto fault = outcome.ok() ? std::nullopt : std::optional(outcome.error());
                if (std::exchange(fault_, fault) != fault) tell();
              }) {}

void RecordFile::Save(Records records, const folder::File& like,
                      const std::function<void()>& done) {
  writer_.Write([path = path_, place = place_, all = std::move(records), like] {
    Result<void> written = WriteRecords(path, place, all, like);
    std::error_code unused;
    if (!written.ok() && !std::filesystem::is_symlink(path, unused))
      std::filesystem::resize_file(path, 0, unused);
    return written;
  });
  writer_.AfterWriting([done](const Result<void>&) { done(); });
}

}  // namespace hotconf::outputs
