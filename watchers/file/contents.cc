#include "watchers/file/contents.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <utility>
#include <vector>

#include "base/core/files.h"
#include "base/core/hash.h"
#include "watchers/file/names.h"

namespace hotconf {
namespace {

void RetryWithin(Duration delay, Contents::Update& update) {
  update.retry_in = std::min(update.retry_in.value_or(delay), delay);
}

// Stands for content that is not read.
std::string StampDigest(const FileStamp& stamp) {
  return Sha256(
      fmt::format("{} {} {}", stamp.inode, stamp.size, stamp.changed.time_since_epoch().count()));
}

}  // namespace

const Contents::File* Contents::Find(const std::string& key) const {
  const auto found = files_.find(key);
  return found == files_.end() ? nullptr : &found->second;
}

const Inotify::Write* Contents::FindWrite(const ListedFile& file) const {
  const Inotify::Write* write = inotify_.FindWrite(file.own_watch, "");
  if (write != nullptr) return write;
  return inotify_.FindWrite(file.folder_watch, file.name());
}

void Contents::DistrustStamps() {
  for (auto& [key, file] : files_) file.stamp_reliable = false;
}

Contents::Reads Contents::Read(const Listing& listing) const {
  Reads reads;
  size_t total = 0;
  for (const auto& [key, file] : listing.files) {
    const auto& read = reads[key] = ReadOne(file, Find(key));
    if (const File* content = std::get_if<File>(&read)) total += content->bytes->size();
    if (total > limits_.object_bytes) {
      return {{"", OverLimit("holds more bytes", "objectBytes", limits_.object_bytes)}};
    }
  }
  return reads;
}

Contents::Reads::mapped_type Contents::ReadOne(const ListedFile& file, const File* known) const {
  if (FindWrite(file) != nullptr) return Busy{};
  if (known != nullptr && known->stamp_reliable && known->stamp == file.stamp) return *known;
  const WallTime began = WallNow();
  if (file.dangling) return Taken("(dangling)", file, known, file.stamp, began);
  const bool too_large = file.stamp.size > limits_.entry_bytes;
  if (watch_only_ && (too_large || IsClosed(file))) {
    return Taken(StampDigest(file.stamp), file, known, file.stamp, began);
  }
  if (too_large) return OverLimit("has more bytes", "entryBytes", limits_.entry_bytes);
  // The flags matter if a link, pipe or terminal has taken the file's place since it was listed.
  const UniqueFd fd(
      open(file.path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY));
  if (!fd.valid()) {
    if (errno == ENOENT || errno == ELOOP) return Busy{};
    return Error::FromErrno("cannot open", errno);
  }
  const Result<FileStamp> before = FileStamp::Of(fd.get());
  if (!before.ok() || !S_ISREG(before->mode)) return Busy{};
  Result<std::string> bytes = ReadAll(fd.get(), limits_.entry_bytes);
  const Result<FileStamp> after = FileStamp::Of(fd.get());
  if (!after.ok() || *after != *before) return Busy{};
  if (!bytes.ok()) return bytes.error();
  if (watch_only_ && !bytes->empty()) *bytes = Sha256(*bytes);
  return Taken(*std::move(bytes), file, known, *after, began);
}

Contents::File Contents::Taken(std::string bytes, const ListedFile& file, const File* known,
                               const FileStamp& stamp, WallTime began) {
  const bool same = known != nullptr && *known->bytes == bytes;
  return File{.bytes = same ? known->bytes : MakeBytes(std::move(bytes)),
              .path = file.path,
              .stamp = stamp,
              .in_volume = file.in_volume,
              .swapped_in = file.in_volume && (known == nullptr || known->path != file.path ||
                                               (same && known->swapped_in)),
              .stamp_reliable = stamp.ShowsWritesAfter(began)};
}

Contents::Update Contents::Accept(const Listing& listing, const Reads& reads, bool whole) {
  Update update;
  Files files;
  Doubts doubts;
  for (const auto& [key, read] : reads) {
    if (const Error* error = std::get_if<Error>(&read)) {
      update.errors.emplace_back(*error).key = key;
      continue;
    }
    const ListedFile& listed = listing.files.at(key);
    const File* file = std::get_if<File>(&read);
    if (const Inotify::Write* write = FindWrite(listed); write != nullptr || file == nullptr) {
      RetryWithin(confirm_delay_, update);
      if (write != nullptr && write->open &&
          std::chrono::steady_clock::now() - write->began >= confirm_delay_) {
        update.slow_write = key;
      }
    } else if (whole || !NeedsConfirming(key, listed, *file) ||
               Confirmed(key, file->stamp, doubts, update)) {
      files.emplace(key, *file);
      NoteRewrite(key, *file, update);
    }
  }
  NoteDisturbed(listing, files, update);
  std::vector<std::string> absent;
  bool all_gone = true;
  for (const auto& [key, known] : files_) {
    if (reads.contains(key)) {
      files.try_emplace(key, known);
    } else if (!whole && !known.in_volume) {
      // An editor that saves by renaming the old file away leaves it absent for a moment.
      all_gone = Confirmed(key, std::nullopt, doubts, update) && all_gone;
      absent.push_back(key);
    }
  }
  // The files of one `rm` go together, but a stream of removals holds up none for long.
  const SteadyTime long_ago = std::chrono::steady_clock::now() - 2 * confirm_delay_;
  for (const std::string& key : absent) {
    if (!all_gone && doubts.at(key).since > long_ago) files.emplace(key, files_.at(key));
  }
  // The last files of a folder go all at once, so that no part of it is taken for the whole.
  if (!reads.empty() || files.empty()) files_ = std::move(files);
  doubts_ = std::move(doubts);
  return update;
}

void Contents::NoteDisturbed(const Listing& listing, const Files& taken, Update& update) {
  const SteadyTime now = std::chrono::steady_clock::now();
  const auto earlier = std::exchange(disturbed_, {});
  for (const auto& [key, known] : files_) {
    if (taken.contains(key)) continue;
    const SteadyTime since = disturbed_[key] = earlier.contains(key) ? earlier.at(key) : now;
    const auto listed = listing.files.find(key);
    const bool open = listed != listing.files.end() && FindWrite(listed->second) != nullptr;
    update.held_open = update.held_open || (open && now - since < write_timeout_);
  }
  update.disturbed = !disturbed_.empty();
}

void Contents::NoteRewrite(const std::string& key, const File& read, Update& update) const {
  const File* known = Find(key);
  if (known == nullptr || known->bytes != read.bytes || known->stamp == read.stamp) return;
  const auto disturbed = disturbed_.find(key);
  // A rename onto it leaves no moment in which it is not whole.
  const bool in_place =
      known->stamp.SameFile(read.stamp) && known->stamp.modified != read.stamp.modified;
  if (!in_place && disturbed == disturbed_.end()) return;
  const SteadyTime began =
      disturbed != disturbed_.end() ? disturbed->second : std::chrono::steady_clock::now();
  update.rewritten = std::min(began, update.rewritten.value_or(began));
}

bool Contents::NeedsConfirming(const std::string& key, const ListedFile& listed,
                               const File& read) const {
  const File* known = Find(key);
  if (known != nullptr && known->bytes == read.bytes) return false;
  if (read.in_volume && (known == nullptr || known->path != read.path)) return false;
  // Most likely a save is being staged there, and it will be gone in a moment.
  if (watch_only_ && IsSkippedName(listed.name())) return true;
  const auto doubt = doubts_.find(key);
  // Truncation shows before its event is queued, so no event vouches for an empty file.
  return read.bytes->empty() || inotify_.MayHaveMissed(listed.folder_watch) ||
         (doubt != doubts_.end() && doubt->second.stamp == read.stamp);
}

bool Contents::Confirmed(const std::string& key, const std::optional<FileStamp>& stamp,
                         Doubts& doubts, Update& update) const {
  const SteadyTime now = std::chrono::steady_clock::now();
  const auto earlier = doubts_.find(key);
  const bool unchanged = earlier != doubts_.end() && earlier->second.stamp == stamp;
  const Doubt& doubt = doubts[key] = {stamp, unchanged ? earlier->second.since : now};
  const Duration left = doubt.since + confirm_delay_ - now;
  if (left > Duration::zero()) RetryWithin(left, update);
  return left <= Duration::zero();
}

}  // namespace hotconf
