#include "watchers/file/listing.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>
#include <system_error>
#include <utility>
#include <vector>

#include "base/core/children.h"
#include "base/core/text.h"
#include "watchers/file/names.h"

namespace hotconf {
namespace {

class Lister {
 public:
  Lister(const FileOptions& options, const Limits& limits, Resolver& resolver, Inotify& inotify,
         Listing& listing)
      : options_(options),
        limits_(limits),
        resolver_(resolver),
        inotify_(inotify),
        listing_(listing) {}

  void AddFile(const std::string& key, const Resolved& file) {
    const bool other_paths = file.stamp.mount_point || file.stamp.links > 1;
    const Inotify::WatchId own = other_paths ? inotify_.WatchFile(file.path) : Inotify::kNoWatch;
    listing_.files.try_emplace(key, ListedFile{file, own});
  }

  // `key` is "" for the source's own folder.
  void AddFolder(const std::string& key, const Resolved& folder) {
    if (std::ranges::find(parents_, folder.path) != parents_.end()) {
      RefusePath(key, {"a link leads back to a folder that holds it; remove the link"});
      return;
    }
    if (parents_.size() > limits_.depth) {
      RefusePath(key, OverLimit("folders are nested deeper", "depth", limits_.depth));
      return;
    }
    parents_.push_back(folder.path);
    // The links beside a volume's "..data" lag behind it, so its target is read in their place.
    std::set<std::string> taken;
    const Result<Resolved> volume = resolver_.Resolve(folder.path, kVolumeLink);
    const bool has_volume = volume.ok() && S_ISDIR(volume->stamp.mode);
    if (key.empty()) listing_.is_volume = has_volume || folder.in_volume;
    if (has_volume) AddChildren(key, *volume, taken);
    AddChildren(key, folder, taken);
    parents_.pop_back();
  }

 private:
  void AddChildren(const std::string& key, const Resolved& folder, std::set<std::string>& taken) {
    if (options_.watch_only && folder.path != parents_.front() && IsClosed(folder)) {
      listing_.files.try_emplace(key.empty() ? "(closed)" : key + "/(closed)", ListedFile{folder});
      return;
    }
    inotify_.WatchFolder(folder.path);
    for (const std::string& name : NamesIn(key, folder)) {
      if (!taken.insert(name).second) continue;
      const std::string child_key = key.empty() ? name : fmt::format("{}/{}", key, name);
      if (MatchesAnyGlob(options_.skip, child_key)) continue;
      Result<Resolved> child = resolver_.Resolve(folder.path, name);
      if (!child.ok()) {
        RefusePath(child_key, child.error());
        if (options_.watch_only) AddIfDangling(child_key, folder, name);
        continue;
      }
      child->in_volume = child->in_volume || folder.in_volume;
      if (S_ISREG(child->stamp.mode)) AddFile(child_key, *child);
      if (S_ISDIR(child->stamp.mode) && options_.recursive) AddFolder(child_key, *child);
    }
  }

  // A program may fail on one. Those of a volume only lag behind it, and Emacs locks a file so.
  void AddIfDangling(const std::string& key, const Resolved& folder, const std::string& name) {
    const std::string path = fmt::format("{}/{}", folder.path, name);
    std::error_code failure;
    const std::filesystem::path target = std::filesystem::read_symlink(path, failure);
    if (failure || IsSkippedName(name) || target.native().starts_with(kVolumeLink)) return;
    listing_.files.try_emplace(key,
                               ListedFile{{.path = path}, Inotify::kNoWatch, /*dangling=*/true});
  }

  // Folders count as entries too, or links could make a small tree take for ever.
  std::set<std::string> NamesIn(const std::string& key, const Resolved& folder) {
    if (names_seen_ > limits_.entries) return {};
    std::set<std::string> names;
    const Result<void> listed =
        VisitChildren(AT_FDCWD, folder.path.c_str(), [&](const Child& child) {
          // No editor works in a volume: there, ".env" and "x.bak" are keys like any other.
          const bool all = folder.in_volume || options_.watch_only;
          if (all ? child.name.starts_with("..") : IsSkippedName(child.name)) return true;
          names.emplace(child.name);
          return ++names_seen_ <= limits_.entries;
        });
    if (!listed.ok()) Refuse(key, listed.error());
    if (names_seen_ <= limits_.entries) return names;
    Refuse("", OverLimit("holds more files and folders", "entries", limits_.entries));
    return {};
  }

  // What is not there, such as the target of a link, is no entry and no error.
  void Refuse(const std::string& key, Error error) {
    if (error.code == ErrorCode::kNotFound) return;
    error.key = key;
    listing_.errors.push_back(std::move(error));
  }

  // Where only changes count, a path that cannot be followed has none to show.
  void RefusePath(const std::string& key, Error error) {
    if (!options_.watch_only) Refuse(key, std::move(error));
  }

  const FileOptions& options_;
  const Limits& limits_;
  Resolver& resolver_;
  Inotify& inotify_;
  Listing& listing_;
  std::vector<std::string> parents_;
  size_t names_seen_ = 0;
};

}  // namespace

bool IsClosed(const Resolved& file) {
  const int rights = S_ISDIR(file.stamp.mode) ? R_OK | X_OK : R_OK;
  return faccessat(AT_FDCWD, file.path.c_str(), rights, AT_EACCESS) != 0 && errno == EACCES;
}

Result<Listing> ListSource(const FileOptions& options, const Limits& limits, Resolver& resolver,
                           Inotify& inotify) {
  std::error_code failure;
  const std::filesystem::path path = std::filesystem::absolute(options.path, failure);
  if (failure) return Error::FromErrno("cannot open", failure.value());
  const Result<Resolved> root = resolver.Resolve("/", path.native());
  if (!root.ok()) {
    if (root.error().code == ErrorCode::kNotFound) return Listing{};
    return root.error();
  }

  Listing listing{.root = *root};
  Lister lister(options, limits, resolver, inotify, listing);
  const mode_t mode = root->stamp.mode;
  if (options.directory && S_ISDIR(mode)) {
    listing.root_watch = inotify.WatchFolder(root->path);
    lister.AddFolder("", *root);
  } else if (options.directory) {
    listing.errors.push_back({"is not a folder; for one file, use a `file` source"});
  } else if (S_ISREG(mode)) {
    lister.AddFile("", *root);
  } else if (S_ISDIR(mode)) {
    listing.errors.push_back({"is a folder; use a `directory` source"});
  } else {
    listing.errors.push_back({"is a pipe, socket or device; name a regular file"});
  }
  return listing;
}

}  // namespace hotconf
