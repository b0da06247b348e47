#include "agent/roles/outputs/role/folder_preview.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "agent/roles/outputs/folder/directory.h"
#include "agent/roles/outputs/role/in_place.h"
#include "agent/roles/outputs/role/redaction.h"
#include "base/core/hash.h"
#include "base/core/replace.h"
#include "base/core/text.h"
#include "base/document/encoding.h"
#include "config/diff.h"

namespace hotconf::outputs {
namespace {

namespace fs = std::filesystem;

// Each agent has a key of its own for the mark of private content. So the files in place are the
// same if they differ in nothing else, and have one mark throughout.
bool SameButForMark(const Content& content, const folder::Files& placed) {
  std::string mark;
  const auto same = [&](const folder::File& file, const folder::File& other) {
    if (file.name != other.name || file.bytes->size() != other.bytes->size()) return false;
    const size_t at = file.bytes->find(content.mark);
    if (at == std::string::npos) return *file.bytes == *other.bytes;
    if (mark.empty()) mark = other.bytes->substr(at, content.mark.size());
    return ReplaceAll(*file.bytes, content.mark, mark) == *other.bytes;
  };
  return std::ranges::equal(content.files, placed, same);
}

// The one of `paths` that `folder`, or one of the files in it, would be at or below.
std::optional<fs::path> FirstTouched(const std::vector<fs::path>& paths, const fs::path& folder,
                                     const folder::Files& files) {
  std::error_code error;
  std::set<fs::path> real;
  for (const fs::path& path : paths) real.insert(fs::weakly_canonical(path, error) / "");
  // No link below the folder is followed.
  const fs::path root = fs::weakly_canonical(folder, error);
  folder::Names names = folder::NamesOf(files);
  names.emplace();
  for (const std::string& name : names) {
    fs::path above;
    for (const fs::path& part : root / name) {
      above /= part;
      if (real.contains(above / "")) return above;
    }
  }
  return std::nullopt;
}

Result<void> Put(const folder::Directory& root, const folder::File& file) {
  for (const std::string_view above : folder::FoldersOf(file.name)) {
    if (root.KindOf(above) == folder::Directory::Kind::kFolder) continue;
    if (Result<void> made = root.MakeFolder(above, {}); !made.ok()) return made;
  }
  if (Result<void> removed = root.Remove(file.name); !removed.ok()) return removed;
  // The owner and group that its mode is meant for are not given here.
  const bool open = !file.secret && (file.mode & S_IROTH) != 0;
  return root.Create({file.name, file.bytes, open ? file.mode : file.mode & S_IRWXU});
}

}  // namespace

FolderPreview::FolderPreview(SettingsPtr settings, SnapshotPtr snapshot)
    : settings_(std::move(settings)),
      snapshot_(std::move(snapshot)),
      wanted_(snapshot_->Get<Contents>()->by_output.at(settings_->name).wanted),
      keyed_(WithKeyedMark(wanted_, RandomHex(32))) {}

std::string FolderPreview::ShownPath(const std::string& name) const {
  for (const std::string& pattern : wanted_->secret_names) {
    const bool fits =
        name.starts_with(pattern.substr(0, pattern.find(kKeyPlaceholder))) &&
        name.ends_with(pattern.substr(pattern.rfind(kKeyPlaceholder) + kKeyPlaceholder.size()));
    if (fits) return settings_->directory() / ReplaceAll(pattern, kKeyPlaceholder, kRedacted);
  }
  return settings_->directory() / name;
}

bool FolderPreview::MayBeSecret(const folder::File& placed) const {
  const folder::File* successor = folder::FindFile(wanted_->files, placed.name);
  if ((placed.mode & S_IROTH) == 0 || (successor != nullptr && successor->secret)) return true;
  const auto has_mode = [](const RenderedFile& file) { return file.mode.has_value(); };
  // A stated mode says nothing of the content, whose secrets may have left the sources since.
  return settings_->mode || settings_->secret_mode ||
         std::ranges::any_of(settings_->rendered, has_mode);
}

std::string FolderPreview::Listing() const {
  const Redaction redaction(*settings_, *snapshot_, *wanted_, keyed_->mark);
  std::string listing;
  for (const folder::File& file : keyed_->files) {
    listing += fmt::format("==> {} <==\n", ShownPath(file.name));
    if (!IsText(*file.bytes)) {
      listing += file.secret ? kRedactedLine : "(not text)\n";
      continue;
    }
    std::string last;
    for (std::string& line : redaction.LinesOf(file)) {
      if (line != kRedactedLine || line != last) listing += line;
      last = std::move(line);
    }
    if (!listing.ends_with('\n')) listing += '\n';
  }
  return listing;
}

Result<std::string> FolderPreview::Diff() const {
  const Result<folder::Files> placed = FilesInPlace(*settings_->folder, keyed_->files);
  if (!placed.ok()) return placed.error();
  if (keyed_ != wanted_ && SameButForMark(*keyed_, *placed)) return "";
  const Redaction redaction(*settings_, *snapshot_, *wanted_, keyed_->mark);
  folder::Names names = folder::NamesOf(*placed);
  names.merge(folder::NamesOf(keyed_->files));
  std::string diff;
  for (const std::string& name : names) {
    const folder::File* before = folder::FindFile(*placed, name);
    const folder::File* after = folder::FindFile(keyed_->files, name);
    if (before != nullptr && after != nullptr && *before->bytes == *after->bytes) continue;
    const auto text = [](const folder::File* file) {
      return file != nullptr ? std::string_view(*file->bytes) : "";
    };
    const auto path = [&](const folder::File* file) {
      return file != nullptr ? ShownPath(name) : "/dev/null";
    };
    if (!IsText(text(before)) || !IsText(text(after))) {
      diff += fmt::format("Binary files {} and {} differ\n", path(before), path(after));
      continue;
    }
    std::vector<DiffLine> script = LineEdits(text(before), text(after));
    const std::vector<std::string> shown =
        after != nullptr ? redaction.LinesOf(*after) : std::vector<std::string>();
    RedactEdits(script, shown, before != nullptr && MayBeSecret(*before));
    diff += UnifiedDiff(script, path(before), path(after));
  }
  return diff;
}

Result<void> FolderPreview::WriteTo(const fs::path& folder,
                                    const std::vector<fs::path>& spared) const {
  if (const std::optional<fs::path> path = FirstTouched(spared, folder, keyed_->files)) {
    return Error{fmt::format("--out would write to {}, which the agent uses; give another folder",
                             path->native())};
  }
  if (Result<void> made = MakeFolder(folder, 0755); !made.ok()) return made;
  const Result<folder::Directory> root = folder::Directory::Open(folder);
  if (!root.ok()) return root.error();
  for (const folder::File& file : keyed_->files) {
    if (Result<void> put = Put(*root, file); !put.ok()) return put;
  }
  return {};
}

}  // namespace hotconf::outputs
