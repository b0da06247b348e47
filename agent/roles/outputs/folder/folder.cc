#include "agent/roles/outputs/folder/folder.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "agent/roles/outputs/folder/permissions.h"
#include "agent/roles/outputs/folder/rewrite.h"
#include "agent/roles/outputs/folder/takeover.h"

namespace hotconf::folder {
namespace {

Result<Directory> OpenOrMake(const std::filesystem::path& path, const Access& access) {
  Result<Directory> opened = Directory::Open(path);
  if (opened.ok() || opened.error().code != ErrorCode::kNotFound) return opened;
  const Result<Directory> above = OpenOrMake(path.parent_path(), Access{});
  if (!above.ok()) return above.error();
  const Result<void> made = above->MakeFolder(path.filename().native(), access);
  opened = Directory::Open(path);  // Another output may have made it meanwhile.
  if (!opened.ok() && !made.ok()) return made.error();
  return opened;
}

bool SameFolder(const Directory& a, const Directory& b) {
  const Result<FileStamp> first = FileStamp::Of(a.fd());
  const Result<FileStamp> second = FileStamp::Of(b.fd());
  return first.ok() && second.ok() && first->SameFile(*second);
}

bool IsMoreOpen(const Files& copy, const Files& files) {
  return std::ranges::any_of(copy, [&](const File& kept) {
    const File* file = FindFile(files, kept.name);
    return file != nullptr && IsClosedCopyOf(*file, kept);
  });
}

}  // namespace

Folder::Folder(FolderOptions options)
    : options_(std::move(options)), comparer_(/*hard_linked=*/options_.layout == Layout::kLinked) {}

Result<Folder::Found> Folder::Survey() {
  if (const Result<void> attached = Attach(); !attached.ok()) return attached.error();
  const Result<std::optional<Directory>> data = shelf().SetBehind(slot_.data());
  if (!data.ok()) return data.error();
  Found found{.record = options_.path / slot_.record()};
  for (const std::string& name : owned_.files) {
    const bool linked = *data && root_->LinkTarget(TopOf(name)) == slot_.ThroughData(TopOf(name));
    Result<File> file = (linked ? **data : *root_).Read(name, std::numeric_limits<size_t>::max());
    // One that we may not read is no more as we left it than one that is gone.
    if (!file.ok() && file.error().code == ErrorCode::kUnavailable && !root_->Folder(".").ok()) {
      return file.error();
    }
    if (file.ok() && !file->link) found.files.push_back(*std::move(file));
  }
  kept_.reset();
  for (const bool verified : {false, true}) {
    Result<std::optional<Files>> files = shelf().Get(CopyName(verified));
    if (!files.ok()) return files.error();
    if (*files) kept_ = {**std::move(files), verified};
  }
  found.kept = kept_;
  return found;
}

Result<Folder::Staged> Folder::Stage(const FilesPtr& files, const Staging& how) {
  Discard();
  Result<void> ready = Attach();
  // So that a disk which refuses does not go unnoticed for long.
  if (ready.ok() && how.reread) ready = Finish();
  std::optional<Files> rewritten = ready.ok() ? PlanRewrite(*files, how) : std::nullopt;
  if (!rewritten) {
    placed_ = nullptr;
    return ready.ok() ? StageSet(files, how) : ready.error();
  }
  if (rewritten->empty()) {
    placed_ = files;
    return Staged{.in_brief = true};
  }
  pending_ = {.asked = files, .files = *std::move(rewritten)};
  return Staged{.set = "", .in_brief = true};
}

// The files that get other bytes, if that is all, and what was placed last is still there.
std::optional<Files> Folder::PlanRewrite(const Files& files, const Staging& how) const {
  if (options_.layout != Layout::kPlain || options_.gated || kept_ || !placed_ || !how.touched ||
      how.whole || how.reread || !owned_.borrowed.empty()) {
    return std::nullopt;
  }
  const std::optional<std::vector<size_t>> places = RewrittenFiles(*placed_, files);
  // A write through a hard link or from another host raises no event. So the look that follows a
  // change takes in every file, unless they are many.
  constexpr size_t kMostLookedAt = 256;
  if (!places || (places->empty() && files.size() <= kMostLookedAt)) return std::nullopt;
  Files rewritten;
  Names in_doubt = *how.touched;
  for (const size_t place : *places) in_doubt.insert(rewritten.emplace_back(files[place]).name);
  Files expected;
  for (const std::string& name : in_doubt) {
    if (name.starts_with(slot_.scratch_prefix()) || name.starts_with(slot_.record())) continue;
    const File* file = FindFile(*placed_, name);
    if (file == nullptr) return std::nullopt;
    expected.push_back(*file);
  }
  if (!Comparer(false).Differing(*root_, WithPermissions(std::move(expected), owned_)).empty()) {
    return std::nullopt;
  }
  return WithPermissions(std::move(rewritten), owned_);
}

Result<Folder::Staged> Folder::StageSet(const FilesPtr& files, const Staging& how) {
  swept_ = false;
  const Result<std::optional<Directory>> data = shelf().SetBehind(slot_.data());
  const Result<Manifest> on_disk = slot_.ReadManifest(*root_);
  if (!data.ok() || !on_disk.ok()) return data.ok() ? on_disk.error() : data.error();
  if (on_disk->Serialize() != owned_.Serialize()) {
    const Result<void> mended = slot_.WriteManifest(*root_, owned_, options_.sync);
    if (!mended.ok() && on_disk->files != owned_.files) return mended.error();
  }

  if (how.reread) comparer_.Forget();
  const Directory* live = Live(*data);
  Staged staged{.copy_lost = !kept_ || !CopyWith(kept_->files, how.reread)};
  Pending pending{.set = slot_.ScratchName(), .files = *files};
  if (const Result<void> way = MakeWay(pending, staged, live); !way.ok()) return way.error();
  if (staged.left_out.empty()) pending.asked = files;
  const bool linked = options_.layout == Layout::kLinked;
  if (pending.differing.empty() && owned_.files == pending.after.files &&
      linked == data->has_value() && (!linked || LinksAreRight(*root_, slot_, owned_.files))) {
    staged.copy_lost = staged.copy_lost || IsMoreOpen(kept_.value().files, pending.files);
    placed_ = pending.asked;
    return staged;
  }

  const auto copy = how.from_copy ? CopyWith(pending.files, /*reread=*/true) : std::nullopt;
  if (copy && !copy->empty()) {
    pending.set = *copy;
    pending.set_is_copy = true;
  }
  staged.set = options_.path / pending.set;
  pending_ = std::move(pending);
  if (pending_->set_is_copy) return staged;
  const Result<void> written = shelf().WriteSet(pending_->set, pending_->files, pending_->differing,
                                                linked || how.whole ? live : nullptr);
  if (written.ok()) return staged;
  Discard();
  Sweep({});  // The disk may be full of old sets.
  return written.error();
}

// Settles the files' permissions, finds those that differ, and leaves out those that must be.
Result<void> Folder::MakeWay(Pending& pending, Staged& staged, const Directory* live) {
  const Files asked = std::move(pending.files);
  Manifest& after = pending.after = {
      .files = NamesOf(asked), .writer = options_.writer, .inherited = owned_.inherited};
  const auto compare = [&] {
    pending.files = WithPermissions(asked, after);
    pending.differing = live != nullptr ? comparer_.Differing(*live, pending.files) : after.files;
  };
  compare();
  Names written = pending.differing;
  std::ranges::set_difference(after.files, owned_.files, std::inserter(written, written.end()));
  if (options_.layout == Layout::kLinked && !LinksAreRight(*root_, slot_, after.files)) {
    written = after.files;
  }
  const Result<Takeover> takeover = PlanTakeover(*root_, slot_, options_.layout, owned_, written);
  if (!takeover.ok()) return takeover.error();

  for (const File& original : takeover->originals) {
    staged.takes_over = true;
    staged.replaces = staged.replaces || !SameContent(original, FindFile(asked, original.name));
    if (original.link) continue;
    after.inherited[original.name] = {original.mode, original.owner.value(),
                                      original.group.value()};
  }
  if (staged.takes_over) compare();
  for (const auto& [name, obstacle] : takeover->obstacles) {
    if (!FindFile(asked, name)->optional) return obstacle;
    staged.left_out.push_back({obstacle.ToString(), ErrorCode::kUnavailable, "", name});
    pending.differing.erase(name);
    if (options_.layout == Layout::kLinked || !owned_.files.contains(name)) after.files.erase(name);
  }
  std::erase_if(pending.files,
                [&](const File& file) { return takeover->obstacles.contains(file.name); });
  after.BeAsOpenAs(pending.files);
  std::erase_if(after.inherited, [&](const auto& had) { return !after.files.contains(had.first); });
  return {};
}

Folder::Committed Folder::Commit() {
  Committed committed;
  if (!pending_) return committed;
  committed.in_brief = pending_->set.empty();
  committed.used_copy = pending_->set_is_copy;
  const Result<Files> originals =
      committed.in_brief ? Files() : SetOriginalsAside(*pending_, committed);
  if (committed.in_brief) {
    committed.swap = Rewrite(*root_, slot_, pending_->files, options_.sync);
  } else if (originals.ok()) {
    committed.swap = Swap({*root_, slot_, options_, pending_->files, pending_->differing,
                           pending_->set, pending_->set_is_copy, *originals, pending_->after},
                          owned_);
  } else {
    committed.swap.outcome = originals.error();
  }
  Aftermath left = std::exchange(committed.swap.left, {});
  aftermath_.unsynced.merge(left.unsynced);
  aftermath_.replaced = std::move(left.replaced);
  placed_ = committed.swap.outcome.ok() ? pending_->asked : nullptr;
  swept_ = swept_ && committed.in_brief && committed.swap.outcome.ok();
  Discard();
  if (!committed.swap.outcome.ok()) {
    Sweep({});
  } else if (!originals->empty()) {
    DropNeedlessOriginals();
  }
  return committed;
}

void Folder::Discard() {
  if (pending_ && !pending_->set.empty() && !pending_->set_is_copy &&
      pending_->set != root_->LinkTarget(slot_.data())) {
    shelf().Erase(pending_->set);
    swept_ = false;
  }
  pending_.reset();
}

Result<void> Folder::Finish() {
  aftermath_.replaced.clear();
  Result<void> synced = SyncFolders(root_.value(), aftermath_.unsynced);
  if (synced.ok()) aftermath_.unsynced.clear();
  return synced;
}

Result<void> Folder::Keep(const Copy* copy) {
  // The staged set lies in the folder that is open.
  if (Result<void> attached = pending_ ? Result<void>() : Attach(); !attached.ok()) return attached;
  swept_ = false;
  std::optional<Copy> next;
  if (copy != nullptr) {
    next = {WithPermissions(copy->files, owned_), copy->verified};
    // A lasting copy is a real one, since an edit in place would change a hard link too.
    const auto data = shelf().SetBehind(slot_.data());
    const bool may_link = !options_.verifies && options_.layout == Layout::kLinked && data.ok();
    const Directory* live = may_link ? Live(*data) : nullptr;
    const Names fresh = live != nullptr ? Comparer(true).Differing(*live, next->files) : Names();
    Result<void> put = shelf().Put(CopyName(copy->verified), next->files, fresh, live);
    if (!put.ok())
      return Error{"cannot keep the files to go back to: " + put.error().message, put.error().code,
                   options_.path.native()};
  }
  for (const bool verified : {false, true}) {
    if (copy != nullptr && copy->verified == verified) continue;
    if (Result<void> removed = root_->Remove(CopyName(verified)); !removed.ok()) return removed;
  }
  kept_ = std::move(next);
  if (owned_.borrowed.empty() || (copy != nullptr && !copy->verified)) return {};
  Manifest final = owned_;
  const Names proven = TopsOf(copy != nullptr ? NamesOf(copy->files) : owned_.files);
  std::erase_if(final.borrowed, [&](const std::string& name) {
    return copy == nullptr || proven.contains(name) || FindFile(copy->files, name) != nullptr;
  });
  if (Result<void> written = slot_.WriteManifest(*root_, final, options_.sync); !written.ok()) {
    return written;
  }
  owned_ = std::move(final);
  DropNeedlessOriginals();
  return {};
}

bool Folder::Sweep(Duration linger) {
  if (!root_) return false;
  // Until the link to a new set is on the disk, a power cut would bring back that to the old one.
  if (!Finish().ok()) return true;
  if (swept_) return false;
  const Result<std::vector<std::string>> names = root_->List();
  if (!names.ok()) return true;
  Names used = {pending_ ? pending_->set : ""};
  for (const std::string& link :
       {slot_.data(), slot_.verified(), slot_.earlier(), slot_.replaced()}) {
    used.insert(root_->LinkTarget(link));
  }
  const auto now = std::chrono::steady_clock::now();
  auto before = std::exchange(unused_since_, {});
  for (const std::string& name : *names) {
    if (!name.starts_with(slot_.scratch_prefix()) || used.contains(name)) continue;
    const auto since = before.emplace(name, now).first->second;
    if (now - since >= linger) {
      shelf().Erase(name);
    } else {
      unused_since_.emplace(name, since);
    }
  }
  swept_ = unused_since_.empty();
  return !swept_;
}

Result<void> Folder::Attach() {
  Result<Directory> opened = OpenOrMake(options_.path, options_.access);
  if (!opened.ok()) return opened.error();
  if (root_ && SameFolder(*root_, *opened)) return {};
  root_.reset();
  placed_ = nullptr;
  aftermath_ = {};
  swept_ = false;
  const Result<Slot> slot = Slot::Claim(*opened, options_.writer);
  Result<Manifest> owned = slot.ok() ? slot->ReadManifest(*opened) : slot.error();
  if (!owned.ok()) return owned.error();
  root_ = *std::move(opened);
  slot_ = *slot;
  // Where the folder has been removed, the files that come back have what they had.
  owned->inherited.merge(owned_.inherited);
  owned_ = *std::move(owned);
  owned_.writer = options_.writer;
  return {};
}

Files Folder::WithPermissions(Files files, const Manifest& manifest) const {
  for (File& file : files) {
    const auto had = manifest.inherited.find(file.name);
    SettlePermissions(file, options_.access,
                      had != manifest.inherited.end() ? &had->second : nullptr);
  }
  return files;
}

const Directory* Folder::Live(const std::optional<Directory>& data) const {
  if (options_.layout != Layout::kLinked) return &*root_;
  return data ? &*data : nullptr;
}

// The subfolder of the kept copy, if that has just `files`; empty if it is a comment. Unless
// `reread`, the copy is taken to be as it was left if it is there at all.
std::optional<std::string> Folder::CopyWith(const Files& files, bool reread) const {
  if (!kept_ || NamesOf(kept_->files) != NamesOf(files)) return std::nullopt;
  const std::string name = CopyName(kept_->verified);
  if (root_->KindOf(name) == Directory::Kind::kAbsent) return std::nullopt;
  if (root_->LinkTarget(name).empty()) return "";
  const Result<std::optional<Directory>> set = shelf().SetBehind(name);
  if (!set.ok() || !*set || (reread && !Comparer(true).Differing(**set, files).empty())) {
    return std::nullopt;
  }
  return root_->LinkTarget(name);
}

std::vector<std::filesystem::path> FoldersToWatch(const FolderOptions& options,
                                                  const Files& files) {
  std::vector<std::filesystem::path> paths = {options.path};
  // Through the links, so that in the linked layout it is the set's own folders.
  std::error_code error;
  if (!files.empty() && options.layout == Layout::kLinked) {
    const auto link =
        std::filesystem::read_symlink(options.path / TopOf(files.front().name), error);
    if (!error) paths.push_back(options.path / link.parent_path());
  }
  for (const std::string& folder : FoldersOf(files)) {
    if (std::filesystem::exists(options.path / folder, error))
      paths.push_back(options.path / folder);
  }
  return paths;
}

}  // namespace hotconf::folder
