#include "agent/roles/outputs/folder/layouts.h"

#include <sys/stat.h>

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "agent/roles/outputs/folder/shelf.h"

namespace hotconf::folder {
namespace {

Names LinksThroughData(const Directory& root, const Slot& slot) {
  Names links;
  for (const std::string& name : root.ListLinks()) {
    if (root.LinkTarget(name) == slot.ThroughData(name)) links.insert(name);
  }
  return links;
}

Names Without(Names names, const Names& unwanted) {
  std::erase_if(names, [&](const std::string& name) { return unwanted.contains(name); });
  return names;
}

// Gathers steps that need no disk space, so that none is taken unless all could be prepared.
class Swapper {
 public:
  Swapper(const Change& change, Manifest& owned)
      : change_(change),
        root_(change.root),
        slot_(change.slot),
        owned_(owned),
        after_(change.after) {}

  SwapResult Run() && {
    change_.options.layout == Layout::kLinked ? PlanLinked() : PlanPlain();
    if (!prepared_.ok()) return {prepared_};
    // A manifest must not disown a file whose removal could still be lost.
    const bool may_wait = !change_.options.gated && after_ == owned_;
    Names unsynced = std::move(folders_);
    unsynced.emplace(".");
    if (!change_.options.sync) unsynced.clear();
    if (!may_wait)
      Add([this, now = std::exchange(unsynced, {})] { return SyncFolders(root_, now); });

    // The new names are claimed before they appear, so that a crash leaves no file unowned.
    Manifest during = after_;
    during.files.insert(owned_.files.begin(), owned_.files.end());
    during.folders.insert(owned_.folders.begin(), owned_.folders.end());
    during.inherited.insert(owned_.inherited.begin(), owned_.inherited.end());
    during.borrowed.insert(owned_.borrowed.begin(), owned_.borrowed.end());
    if (Result<void> recorded = Record(during); !recorded.ok()) return {std::move(recorded)};
    bool touched = false;
    for (const auto& step : steps_) {
      Result<void> taken = step();
      if (!taken.ok())
        return {std::move(taken), touched || change_.options.layout == Layout::kOverwrite};
      touched = true;
    }
    return {Record(after_), true, {std::move(unsynced)}};
  }

 private:
  void PlanLinked() {
    const Names wanted = TopsOf(after_.files);
    const Names present = LinksThroughData(root_, slot_);
    const Names missing = Without(wanted, present);
    ClearFolders(missing);
    Link(slot_.data(), change_.set);
    for (const std::string& name : missing) Link(name, slot_.ThroughData(name));
    RemoveOrPutBack(Without(present, wanted));
    RemoveOrPutBack(Without(Without(Without(owned_.files, wanted), after_.files), present));
    RemoveFolders(owned_.folders);
  }

  void PlanPlain() {
    Result<Directory> set = root_.Folder(change_.set);
    if (!set.ok()) return Prepare(set.error());
    set_ = *std::move(set);
    Names stale = LinksThroughData(root_, slot_);
    stale.insert(owned_.files.begin(), owned_.files.end());
    stale = Without(std::move(stale), after_.files);

    Names folders;
    for (const std::string& name : after_.files) {
      for (const std::string_view folder : FoldersOf(name)) folders.emplace(folder);
    }
    ClearFolders(change_.differing);
    for (const std::string& folder : folders) {
      const bool missing = root_.KindOf(folder) != Directory::Kind::kFolder;
      if (missing || owned_.folders.contains(folder)) after_.folders.insert(folder);
      if (!missing) continue;
      Add([this, folder] { return root_.Remove(folder); });
      Add([this, folder] { return root_.MakeFolder(folder, change_.options.access); });
    }
    for (const std::string& name : change_.differing) Place(*FindFile(change_.files, name));
    RemoveOrPutBack(stale);
    Add([this] { return root_.Remove(slot_.data()); });
    RemoveFolders(Without(owned_.folders, folders));
    folders_ = std::move(folders);
    // One that is someone else's stays when our last file in it has gone.
    for (const std::string& name : stale) {
      for (const std::string_view folder : FoldersOf(name)) folders_.emplace(folder);
    }
  }

  void Place(const File& file) {
    if (Overwrites(file)) return;
    if (!change_.set_stays)
      return Add([this, &file] { return set_->Move(file.name, root_, file.name); });
    const std::string scratch = slot_.ScratchName();
    Prepare(set_->HardLink(file.name, root_, scratch));
    Rename(scratch, file.name);
  }

  bool Overwrites(const File& file) {
    if (change_.options.layout != Layout::kOverwrite || file.link) return false;
    const Result<FileStamp> there = root_.Stamp(file.name);
    if (!there.ok() || !S_ISREG(there->mode)) return false;
    Add([this, &file] { return root_.Overwrite(file, change_.options.sync); });
    return true;
  }

  void RemoveOrPutBack(const Names& names) {
    for (const std::string& name : names) {
      const File* original = FindFile(change_.originals, name);
      if (original == nullptr) {
        Add([this, name] { return root_.Remove(name); });
      } else if (!Overwrites(*original)) {
        PutBack(*original);
      }
    }
  }

  void PutBack(const File& original) {
    File aside = original;
    aside.name = slot_.ScratchName();
    const auto shelf = Shelf(root_, slot_, change_.options).SetBehind(slot_.replaced());
    if (!shelf.ok() || !*shelf || !(*shelf)->HardLink(original.name, root_, aside.name).ok()) {
      Prepare(root_.Create(aside));
      if (change_.options.sync && !aside.link) Prepare(root_.Sync(aside.name));
    }
    Rename(aside.name, original.name);
  }

  // Empties and removes the real folders that stand where one of `names` is to be a file or link.
  void ClearFolders(const Names& names) {
    const auto within = [&](const std::string& path) {
      return std::ranges::any_of(FoldersOf(path),
                                 [&](auto above) { return names.contains(above); });
    };
    Names folders;
    for (const std::string& name : names) {
      if (root_.KindOf(name) == Directory::Kind::kFolder) folders.insert(name);
    }
    if (folders.empty()) return;
    for (const std::string& file : owned_.files) {
      if (within(file)) Add([this, file] { return root_.Remove(file); });
    }
    std::ranges::copy_if(owned_.folders, std::inserter(folders, folders.end()), within);
    RemoveFolders(folders);
  }

  // Deepest first. One that holds someone else's files stays.
  void RemoveFolders(const Names& folders) {
    Add([this, folders] {
      std::for_each(folders.rbegin(), folders.rend(),
                    [this](const std::string& folder) { root_.RemoveIfEmpty(folder); });
      return Result<void>();
    });
  }

  void Link(const std::string& name, const std::string& target) {
    const std::string scratch = slot_.ScratchName();
    Prepare(root_.MakeLink(scratch, target));
    Rename(scratch, name);
  }

  void Rename(const std::string& scratch, const std::string& name) {
    Add([this, scratch, name] { return root_.Move(scratch, root_, name); });
  }

  Result<void> Record(const Manifest& manifest) {
    if (manifest == owned_) return {};
    Result<void> written = slot_.WriteManifest(root_, manifest, change_.options.sync);
    if (written.ok()) owned_ = manifest;
    return written;
  }

  void Add(std::function<Result<void>()> step) { steps_.push_back(std::move(step)); }
  void Prepare(Result<void> made) {
    if (!made.ok()) prepared_ = std::move(made);
  }

  const Change& change_;
  const Directory& root_;
  const Slot& slot_;
  Manifest& owned_;
  Manifest after_;
  std::optional<Directory> set_;
  Names folders_;  // The real ones below the root whose entries may change.
  std::vector<std::function<Result<void>()>> steps_;
  Result<void> prepared_;
};

}  // namespace

bool LinksAreRight(const Directory& root, const Slot& slot, const Names& names) {
  return LinksThroughData(root, slot) == TopsOf(names);
}

Result<void> SyncFolders(const Directory& root, const Names& folders) {
  for (const std::string& folder : folders) {
    Result<void> synced = root.Sync(folder);
    if (!synced.ok() && synced.error().code != ErrorCode::kNotFound) return synced;
  }
  return {};
}

SwapResult Swap(const Change& change, Manifest& owned) { return Swapper(change, owned).Run(); }

}  // namespace hotconf::folder
