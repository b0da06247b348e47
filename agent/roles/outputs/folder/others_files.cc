// What a Folder does so that no file of someone else's is lost by a change.
#include <algorithm>
#include <iterator>
#include <utility>

#include "agent/roles/outputs/folder/folder.h"
#include "agent/roles/outputs/folder/permissions.h"
#include "agent/roles/outputs/folder/takeover.h"

namespace hotconf::folder {
namespace {

// A name for a file that has to make way for a later one.
std::string BackupName(const std::string& name, const Files& shelved) {
  int number = 0;
  std::string backup;
  do {
    backup = name + ".~" + std::to_string(++number) + "~";
  } while (FindFile(shelved, backup) != nullptr);
  return backup;
}

}  // namespace

// Looks again, as a check may have run since the staging. Returns the originals that are due back.
Result<Files> Folder::SetOriginalsAside(Pending& pending, Committed& committed) {
  if (const Result<void> carried = CarryGuests(pending); !carried.ok()) return carried.error();
  Manifest& after = pending.after;
  Names fresh;
  std::ranges::set_difference(after.files, owned_.files, std::inserter(fresh, fresh.end()));
  Result<Takeover> takeover = PlanTakeover(*root_, slot_, options_.layout, owned_, fresh);
  if (!takeover.ok()) return takeover.error();
  if (!takeover->obstacles.empty()) return takeover->obstacles.begin()->second;
  for (const auto& [other, manifest] : takeover->yielding) {
    const Result<void> written = other.WriteManifest(*root_, manifest, options_.sync);
    if (!written.ok()) return written.error();
  }
  Files& originals = takeover->originals;
  std::erase_if(originals, [&](const File& original) {
    const bool same = SameContent(original, FindFile(pending.files, original.name));
    if (!same) committed.replaced.insert(original.name);
    if (options_.may_undo) after.borrowed.insert(original.name);
    return same && !options_.may_undo;
  });
  if (originals.empty() && owned_.borrowed.empty()) return Files();

  committed.replaced_at = options_.path / slot_.replaced();
  const Result<std::optional<Files>> shelved = shelf().Get(slot_.replaced());
  if (!shelved.ok()) return shelved.error();
  const Files later = originals;
  const Names taken = NamesOf(later);
  const Names tops = TopsOf(after.files);
  Files due;
  for (const File& earlier : shelved->value_or(Files())) {
    if (!taken.contains(earlier.name)) {
      originals.push_back(earlier);
    } else if (!SameContent(earlier, FindFile(later, earlier.name))) {
      originals.emplace_back(earlier).name = BackupName(earlier.name, **shelved);
    }
    if (!owned_.borrowed.contains(earlier.name)) continue;
    if (after.files.contains(earlier.name) || tops.contains(earlier.name)) {
      after.borrowed.insert(earlier.name);
    } else {
      SettlePermissions(due.emplace_back(earlier), {}, nullptr);
    }
  }
  if (taken.empty()) return due;
  for (File& original : originals) SettlePermissions(original, {}, nullptr);
  const Result<void> put = shelf().Put(slot_.replaced(), originals, {}, nullptr);
  if (!put.ok()) return put.error();
  return due;
}

// A linked subfolder is a part of the set, so what others have put there must move on with it.
Result<void> Folder::CarryGuests(const Pending& pending) const {
  const Result<std::optional<Directory>> data = shelf().SetBehind(slot_.data());
  if (!data.ok()) return data.error();
  const std::optional<Directory>& live = *data;
  if (!live) return {};
  const Result<Names> guests = GuestsIn(*live, owned_);
  if (!guests.ok() || guests->empty()) return guests.ok() ? Result<void>() : guests.error();
  const Result<Directory> set = root_.value().Folder(pending.set);
  if (!set.ok()) return set.error();
  const Names folders = FoldersOf(pending.files);
  for (const std::string& name : *guests) {
    if (options_.layout != Layout::kLinked || !folders.contains(TopOf(name)) ||
        pending.after.files.contains(name)) {
      return Error{"is not hotconf's, and would be lost; move it away", ErrorCode::kUnavailable}.In(
          (options_.path / name).native());
    }
    for (const std::string_view folder : FoldersOf(name)) {
      if (set->KindOf(folder) == Directory::Kind::kFolder) continue;
      if (Result<void> made = set->MakeFolder(folder, options_.access); !made.ok()) return made;
    }
    if (Result<void> gone = set->Remove(name); !gone.ok()) return gone;
    if (Result<void> linked = live->HardLink(name, *set, name); !linked.ok()) return linked;
  }
  return {};
}

// There is no call to keep a copy of what is in place. If this fails, the copy merely stays.
void Folder::DropNeedlessOriginals() {
  Result<std::optional<Files>> shelved = shelf().Get(slot_.replaced());
  const Result<std::optional<Directory>> data = shelf().SetBehind(slot_.data());
  if (!shelved.ok() || !*shelved || !data.ok()) return;
  Files& originals = **shelved;
  const auto needless = [&](const File& original) {
    return !owned_.borrowed.contains(original.name) &&
           (root_->HasBytes(original) || (*data && (*data)->HasBytes(original)));
  };
  if (std::erase_if(originals, needless) == 0) return;
  [[maybe_unused]] const Result<void> dropped =
      originals.empty() ? root_->Remove(slot_.replaced())
                        : shelf().Put(slot_.replaced(), originals, {}, nullptr);
}

}  // namespace hotconf::folder
