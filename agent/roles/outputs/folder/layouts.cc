#include "agent/roles/outputs/folder/layouts.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "base/core/hash.h"

namespace hotconf::folder {
namespace {

// Steps that need no disk space, gathered so that none is taken unless all could be prepared.
class Steps {
 public:
  explicit Steps(const Change& change) : change_(change), root_(change.root) {}

  void Add(std::function<Result<void>()> step) { steps_.push_back(std::move(step)); }
  void Fail(Error error) { prepared_ = std::move(error); }

  void Link(std::string_view name, const std::string& target) {
    const std::string scratch = ScratchName();
    Replace(name, scratch, root_.MakeLink(scratch, target));
  }

  void Record(const Manifest& manifest) {
    const File file{ScratchName(), MakeBytes(manifest.Serialize()), 0600};
    const Result<void> made = root_.Create(file, {});
    Replace(kManifestFile, file.name, made.ok() && change_.sync ? root_.Sync(file.name) : made);
  }

  void Remove(std::string_view name) {
    Add([this, file = std::string(name)] { return root_.Remove(file); });
  }

  // Deepest first. One that holds someone else's files stays.
  void RemoveFolders(const Names& folders) {
    Add([this, folders] {
      std::for_each(folders.rbegin(), folders.rend(),
                    [this](const std::string& folder) { root_.RemoveIfEmpty(folder); });
      return Result<void>();
    });
  }

  void Sync(std::string_view name) {
    if (change_.sync) Add([this, folder = std::string(name)] { return root_.Sync(folder); });
  }

  Result<void> Take() {
    if (!prepared_.ok()) return prepared_;
    for (const auto& step : steps_) {
      if (Result<void> taken = step(); !taken.ok()) return taken;
    }
    return {};
  }

 private:
  void Replace(std::string_view name, const std::string& scratch, const Result<void>& made) {
    if (!made.ok()) return Fail(made.error());
    Add([this, scratch, to = std::string(name)] { return root_.Rename(scratch, to); });
  }

  const Change& change_;
  const Directory& root_;
  std::vector<std::function<Result<void>()>> steps_;
  Result<void> prepared_;
};

std::string ThroughData(const std::string& name) { return std::string(kDataLink) + "/" + name; }

Names TopLevelNames(const Files& files) {
  Names names;
  for (const File& file : files) names.insert(file.name.substr(0, file.name.find('/')));
  return names;
}

Names LinksThroughData(const Directory& root) {
  Names links;
  for (const std::string& name : root.ListLinks()) {
    if (root.LinkTarget(name) == ThroughData(name)) links.insert(name);
  }
  return links;
}

Names Without(Names names, const Names& unwanted) {
  std::erase_if(names, [&](const std::string& name) { return unwanted.contains(name); });
  return names;
}

Error InTheWay(const Directory& root, const std::string& name, std::string_view what) {
  return Error{std::string(what) + "; move it away, or rename the entry", ErrorCode::kUnavailable}
      .In((root.path() / name).native());
}

// A real folder can give way to a file or link only if it holds nothing but our own.
void RequireNoForeignFolder(const Change& change, const std::string& name, Steps& steps) {
  if (change.root.KindOf(name) != Directory::Kind::kFolder) return;
  const Result<Directory> folder = change.root.Folder(name);
  if (!folder.ok()) return steps.Fail(folder.error());
  for (const std::string& child : folder->List()) {
    const std::string path = name + "/" + child;
    if (change.owned.folders.contains(path)) {
      RequireNoForeignFolder(change, path, steps);
    } else if (!change.owned.files.contains(path)) {
      return steps.Fail(InTheWay(change.root, name, "is a folder with files that are not ours"));
    }
  }
}

// Claims the new names before they appear, so that a crash leaves no file unowned.
void RecordAhead(const Change& change, const Manifest& after, Steps& steps) {
  Manifest during = change.owned;
  during.files.insert(after.files.begin(), after.files.end());
  during.folders.insert(after.folders.begin(), after.folders.end());
  if (during != change.owned || change.root.KindOf(kManifestFile) == Directory::Kind::kAbsent) {
    steps.Record(during);
  }
}

void RecordAfter(const Change& change, const Manifest& after, Steps& steps) {
  if (!std::ranges::includes(after.files, change.owned.files) ||
      !std::ranges::includes(after.folders, change.owned.folders)) {
    steps.Record(after);
  }
}

// Empties and removes the real folders that stand where one of `names` is to be a file or link.
void ClearFolders(const Change& change, const Names& names, Steps& steps) {
  const auto within = [&](const std::string& path) {
    return std::ranges::any_of(FoldersOf(path), [&](auto above) { return names.contains(above); });
  };
  for (const std::string& file : change.owned.files) {
    if (within(file)) steps.Remove(file);
  }
  Names folders = names;
  std::ranges::copy_if(change.owned.folders, std::inserter(folders, folders.end()), within);
  steps.RemoveFolders(folders);
}

}  // namespace

std::string ScratchName() { return std::string(kScratchPrefix) + RandomHex(6); }

bool LinksAreRight(const Directory& root, const Files& files) {
  return LinksThroughData(root) == TopLevelNames(files);
}

Result<void> SwapLinked(const Change& change) {
  const Names wanted = TopLevelNames(change.files);
  const Names present = LinksThroughData(change.root);
  const Names missing = Without(wanted, present);
  const Manifest after{NamesOf(change.files)};

  Steps steps(change);
  for (const std::string& name : missing) RequireNoForeignFolder(change, name, steps);
  RecordAhead(change, after, steps);
  ClearFolders(change, missing, steps);
  steps.Link(kDataLink, change.set);
  for (const std::string& name : missing) steps.Link(name, ThroughData(name));
  for (const std::string& name : Without(present, wanted)) steps.Remove(name);
  for (const std::string& name : Without(change.owned.files, wanted)) {
    if (!after.files.contains(name)) steps.Remove(name);
  }
  steps.RemoveFolders(change.owned.folders);
  RecordAfter(change, after, steps);
  steps.Sync(".");
  return steps.Take();
}

Result<void> SwapPlain(const Change& change) {
  const Directory& root = change.root;
  const Result<Directory> set = root.Folder(change.set);
  if (!set.ok()) return set.error();
  Manifest after{NamesOf(change.files)};
  Names stale = LinksThroughData(root);
  stale.insert(change.owned.files.begin(), change.owned.files.end());
  stale = Without(std::move(stale), after.files);

  Steps steps(change);
  const Names folders = FoldersOf(change.files);
  Names missing;
  for (const std::string& folder : folders) {
    const Directory::Kind kind = root.KindOf(folder);
    if (kind == Directory::Kind::kOther && !stale.contains(folder)) {
      steps.Fail(InTheWay(root, folder, "is a file or a link, where a real folder is needed"));
    }
    if (kind != Directory::Kind::kFolder) missing.insert(folder);
    if (missing.contains(folder) || change.owned.folders.contains(folder)) {
      after.folders.insert(folder);
    }
  }
  for (const std::string& name : change.differing) RequireNoForeignFolder(change, name, steps);

  RecordAhead(change, after, steps);
  ClearFolders(change, change.differing, steps);
  for (const std::string& folder : missing) {
    steps.Remove(folder);
    steps.Add([&] { return root.MakeFolder(folder, change.access); });
  }
  for (const std::string& name : change.differing) {
    steps.Add([&] { return set->MoveInto(root, name); });
  }
  for (const std::string& name : stale) steps.Remove(name);
  steps.Remove(kDataLink);
  steps.RemoveFolders(Without(change.owned.folders, folders));
  RecordAfter(change, after, steps);
  for (const std::string& folder : folders) steps.Sync(folder);
  steps.Sync(".");
  return steps.Take();
}

}  // namespace hotconf::folder
