#include "agent/roles/outputs/folder/folder.h"

#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <utility>

#include "agent/roles/outputs/folder/layouts.h"

namespace hotconf::folder {
namespace {

constexpr std::string_view kKeptLink = "..verified";
constexpr size_t kAnySize = std::numeric_limits<size_t>::max();  // For files that we wrote.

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

Result<void> ReadTree(const Directory& folder, const std::string& prefix, Files& files) {
  for (const std::string& name : folder.List()) {
    if (const Result<Directory> below = folder.Folder(name); below.ok()) {
      if (Result<void> read = ReadTree(*below, prefix + name + "/", files); !read.ok()) return read;
      continue;
    }
    Result<File> file = folder.Read(name, kAnySize);
    if (!file.ok()) return file.error();
    file->name = prefix + name;
    if (CheckName(file->name).ok()) files.push_back(*std::move(file));
  }
  return {};
}

}  // namespace

Folder::Folder(FolderOptions options)
    : options_(std::move(options)),
      comparer_(options_.access, /*hard_linked=*/options_.layout == Layout::kLinked) {}

Result<Folder::Found> Folder::Survey() {
  if (const Result<void> attached = Attach(); !attached.ok()) return attached.error();
  Found found{.written = options_.layout == Layout::kLinked
                             ? SetBehind(kDataLink).has_value()
                             : root_->KindOf(kManifestFile) != Directory::Kind::kAbsent};
  Files files;
  if (const auto kept = SetBehind(kKeptLink); kept && ReadTree(*kept, "", files).ok()) {
    std::ranges::sort(files, {}, &File::name);
    found.kept = std::move(files);
  }
  return found;
}

Result<std::optional<std::filesystem::path>> Folder::Stage(const Files& files, bool whole) {
  Discard();
  if (const Result<void> attached = Attach(); !attached.ok()) return attached.error();
  Result<Manifest> owned = ReadManifest();
  if (!owned.ok()) return owned.error();

  const bool linked = options_.layout == Layout::kLinked;
  const std::optional<Directory> data = SetBehind(kDataLink);
  const Directory* live = linked ? (data ? &*data : nullptr) : &*root_;
  Names differing = live != nullptr ? comparer_.Differing(*live, files) : NamesOf(files);
  if (differing.empty() && owned->files == NamesOf(files) && linked == data.has_value() &&
      (!linked || LinksAreRight(*root_, files))) {
    return std::nullopt;
  }

  staged_ = Staged{ScratchName(), files, std::move(differing), *std::move(owned)};
  const Result<void> written =
      WriteSet(staged_->set, files, staged_->differing, linked || whole ? live : nullptr);
  if (written.ok()) return options_.path / staged_->set;
  Discard();
  Sweep({});  // The disk may be full of old sets.
  return written.error();
}

Result<Names> Folder::Commit() {
  Names foreign;
  for (const std::string& name : staged_->differing) {
    if (!staged_->owned.files.contains(name) && root_->KindOf(name) == Directory::Kind::kOther) {
      foreign.insert(name);
    }
  }
  const Change change{*root_,         options_.access,    options_.sync, staged_->owned,
                      staged_->files, staged_->differing, staged_->set};
  const Result<void> swapped =
      options_.layout == Layout::kLinked ? SwapLinked(change) : SwapPlain(change);
  Discard();
  if (swapped.ok()) return foreign;
  Sweep({});
  return swapped.error();
}

void Folder::Discard() {
  if (staged_ && staged_->set != root_->LinkTarget(kDataLink)) Erase(staged_->set);
  staged_.reset();
}

Result<void> Folder::Keep(const Files* files) {
  if (!root_) return {};
  if (files == nullptr) return root_->Remove(kKeptLink);
  const std::string set = ScratchName();
  const std::string link = ScratchName();
  // Copies, since an edit in place of a live file would change a hard link to it too.
  Result<void> done = WriteSet(set, *files, NamesOf(*files), nullptr);
  if (done.ok()) done = root_->MakeLink(link, set);
  if (done.ok()) done = root_->Rename(link, std::string(kKeptLink));
  if (!done.ok()) Erase(set);
  return done.ok() && options_.sync ? root_->Sync(".") : done;
}

bool Folder::Sweep(Duration linger) {
  if (!root_) return false;
  const Names used = {root_->LinkTarget(kDataLink), root_->LinkTarget(kKeptLink),
                      staged_ ? staged_->set : ""};
  const auto now = std::chrono::steady_clock::now();
  auto before = std::exchange(unused_since_, {});
  for (const std::string& name : root_->List()) {
    if (!name.starts_with(kScratchPrefix) || used.contains(name)) continue;
    const auto since = before.emplace(name, now).first->second;
    if (now - since >= linger) {
      Erase(name);
    } else {
      unused_since_.emplace(name, since);
    }
  }
  return !unused_since_.empty();
}

Result<void> Folder::Attach() {
  Result<Directory> opened = OpenOrMake(options_.path, options_.access);
  if (!opened.ok()) return opened.error();
  if (root_ && SameFolder(*root_, *opened)) return {};
  root_.reset();
  if (flock(opened->fd(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return Error{"another hotconf is writing this folder; give each a folder of its own",
                 ErrorCode::kUnavailable, options_.path.native()};
  }
  root_ = *std::move(opened);
  return {};
}

Result<Manifest> Folder::ReadManifest() const {
  if (root_->KindOf(kManifestFile) == Directory::Kind::kAbsent) return Manifest{};
  const Result<File> file = root_->Read(kManifestFile, kAnySize);
  if (!file.ok()) return file.error();
  Result<Manifest> manifest = Manifest::Parse(*file->bytes);
  if (!manifest.ok()) return manifest.error().In((options_.path / kManifestFile).native());
  return manifest;
}

std::optional<Directory> Folder::SetBehind(std::string_view link) const {
  const std::string set = root_->LinkTarget(link);
  if (!set.starts_with(kScratchPrefix) || set.find('/') != std::string::npos) return std::nullopt;
  Result<Directory> opened = root_->Folder(set);
  if (!opened.ok()) return std::nullopt;
  return *std::move(opened);
}

Result<void> Folder::WriteSet(const std::string& set, const Files& files, const Names& fresh,
                              const Directory* live) const {
  if (Result<void> made = root_->MakeFolder(set, options_.access); !made.ok()) return made;
  const Result<Directory> target = root_->Folder(set);
  if (!target.ok()) return target.error();
  Names unsynced = FoldersOf(files);
  for (const std::string& folder : unsynced) {
    if (Result<void> made = target->MakeFolder(folder, options_.access); !made.ok()) return made;
  }
  for (const File& file : files) {
    if (!fresh.contains(file.name) &&
        (live == nullptr || live->HardLinkInto(*target, file.name).ok())) {
      continue;
    }
    if (Result<void> made = target->Create(file, options_.access); !made.ok()) return made;
    unsynced.insert(file.name);
  }
  if (!options_.sync) return {};
  for (const std::string& name : unsynced) {
    if (Result<void> synced = target->Sync(name); !synced.ok()) return synced;
  }
  return target->Sync(".");
}

void Folder::Erase(const std::string& scratch) const {
  std::error_code unused;  // What cannot go now is found again by the next sweep.
  std::filesystem::remove_all(options_.path / scratch, unused);
}

std::vector<std::filesystem::path> FoldersToWatch(const FolderOptions& options,
                                                  const Files& files) {
  std::vector<std::filesystem::path> paths = {options.path};
  if (options.layout == Layout::kLinked) paths.push_back(options.path / kDataLink);
  for (const std::string& folder : FoldersOf(files)) paths.push_back(options.path / folder);
  return paths;
}

}  // namespace hotconf::folder
