#include "watchers/file/inotify.h"

#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>
#include <vector>

#include "watchers/file/names.h"

namespace hotconf {
namespace {

constexpr uint32_t kNameEvents =
    IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_DELETE_SELF | IN_MOVE_SELF;
constexpr uint32_t kWriteEvents = IN_MODIFY | IN_CLOSE_WRITE;

// Returns whether the event calls for a look. Of a run of writes, only the first does.
bool TrackWrite(uint32_t event, Inotify::Write& write) {
  const SteadyTime now = std::chrono::steady_clock::now();
  const bool begins = !write.open;
  if (begins) write = {.began = now, .open = true};
  write.latest = now;
  write.has_data = write.has_data || (event & IN_MODIFY) != 0;
  return begins;
}

}  // namespace

Result<UniqueFd> Inotify::OpenDescriptor() {
  UniqueFd fd(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (fd.valid()) return fd;
  Error error = Error::FromErrno("inotify is unavailable", errno);
  error.message += " (check fs.inotify.max_user_instances)";
  return error;
}

Inotify::Inotify(Result<UniqueFd> descriptor, const FileOptions& options)
    : timing_(options.timing), watch_only_(options.watch_only) {
  if (descriptor.ok()) {
    fd_ = *std::move(descriptor);
  } else {
    problem_ = descriptor.error().message;
  }
}

bool Inotify::Drain() {
  // One read of all that is queued: reading until the queue is empty might never end.
  int queued = 0;
  if (!fd_.valid() || ioctl(fd_.get(), FIONREAD, &queued) != 0 || queued == 0) return false;
  std::vector<char> buffer(queued);
  const ssize_t size = TEMP_FAILURE_RETRY(read(fd_.get(), buffer.data(), buffer.size()));
  bool look = false;
  for (ssize_t offset = 0; offset < size;) {
    inotify_event event{};
    std::memcpy(&event, buffer.data() + offset, sizeof event);
    const char* name = buffer.data() + offset + sizeof event;
    look = Apply(event, {name, strnlen(name, event.len)}) || look;
    offset += static_cast<ssize_t>(sizeof event + event.len);
  }
  return look;
}

bool Inotify::Skips(std::string_view name) const {
  return watch_only_ ? name.starts_with("..") : IsSkippedName(name);
}

bool Inotify::Apply(const inotify_event& event, std::string_view name) {
  if ((event.mask & IN_Q_OVERFLOW) != 0) {
    gaps_.everywhere = true;
    for (auto& [id, watch] : watches_) {
      for (auto& [file, write] : watch.writes) write.open = false;  // Its close may be lost.
    }
    return true;
  }
  const auto found = watches_.find(event.wd);
  if (found == watches_.end()) return false;
  Watch& watch = found->second;
  if (const auto write = watch.writes.find(name); write != watch.writes.end()) {
    if ((event.mask & (IN_CLOSE_WRITE | IN_DELETE | IN_MOVE)) != 0) write->second.open = false;
  }
  if (!name.empty() && !watch.names.contains(name) && (!watch.every_name || Skips(name))) {
    return false;
  }
  if ((event.mask & IN_ISDIR) != 0) {
    gaps_.in_new_watches = gaps_.in_new_watches || (event.mask & IN_CREATE) != 0;
  } else if ((event.mask & (IN_CREATE | IN_MODIFY)) != 0) {
    return TrackWrite(event.mask, watch.writes[std::string(name)]);
  }
  return true;
}

void Inotify::BeginLook(bool unprompted) {
  const bool prompted = Drain() || !unprompted;
  earlier_gaps_.everywhere = earlier_gaps_.everywhere || gaps_.everywhere || !prompted;
  earlier_gaps_.in_new_watches = earlier_gaps_.in_new_watches || gaps_.in_new_watches;
  gaps_ = {};
  if (fd_.valid()) problem_.reset();

  const SteadyTime now = std::chrono::steady_clock::now();
  for (auto& [id, watch] : watches_) {
    std::erase_if(watch.writes, [&](const auto& named) {
      const Write& write = named.second;
      const Duration patience = write.has_data ? timing_.write_timeout : timing_.confirm_delay;
      return !write.open || now - write.latest >= patience;
    });
    watch = {.writes = std::move(watch.writes), .is_new = watch.is_new};
  }
}

void Inotify::EndLook(bool kept) {
  added_.clear();
  std::erase_if(watches_, [this](const auto& watch) {
    if (watch.second.mask == 0) inotify_rm_watch(fd_.get(), watch.first);
    return watch.second.mask == 0;
  });
  if (!kept) return;
  earlier_gaps_ = {};
  for (auto& [id, watch] : watches_) watch.is_new = false;
}

Inotify::WatchId Inotify::WatchName(const std::string& folder, const std::string& name,
                                    bool writes) {
  const WatchId id = Add(folder, kNameEvents | (writes ? kWriteEvents : 0));
  if (id == kNoWatch) return id;
  Watch& watch = watches_.at(id);
  if (!watch.every_name || Skips(name)) watch.names.insert(name);
  return id;
}

Inotify::WatchId Inotify::WatchFolder(const std::string& folder) {
  const WatchId id = Add(folder, kNameEvents | kWriteEvents);
  if (id != kNoWatch) watches_.at(id).every_name = true;
  return id;
}

Inotify::WatchId Inotify::WatchFile(const std::string& file) {
  return Add(file, kWriteEvents | IN_ATTRIB);  // The loss of its last name is such an event.
}

Inotify::WatchId Inotify::Add(const std::string& path, uint32_t mask) {
  if (!fd_.valid()) return kNoWatch;
  const auto known = added_.find(path);
  if (known != added_.end() && (watches_.at(known->second).mask & mask) == mask) {
    return known->second;
  }
  const WatchId id = inotify_add_watch(fd_.get(), path.c_str(),
                                       mask | IN_MASK_ADD | IN_DONT_FOLLOW | IN_EXCL_UNLINK);
  if (id >= 0) {
    watches_[id].mask |= mask;
    return added_[path] = id;
  }
  // What has just vanished is reported by its parent. A folder on the way is often closed to us,
  // and only its rare replacement is then left to the periodic look.
  const int cause = errno;
  if (cause == ENOSPC) {
    problem_ = "no inotify watches are left (check fs.inotify.max_user_watches)";
  } else if (cause != ENOENT && (cause != EACCES || (mask & kWriteEvents) != 0)) {
    problem_ = Error::FromErrno("inotify cannot watch " + path, cause).message;
  }
  return kNoWatch;
}

const Inotify::Write* Inotify::FindWrite(WatchId id, std::string_view name) const {
  if (id == kNoWatch) return nullptr;
  const auto& writes = watches_.at(id).writes;
  const auto found = writes.find(name);
  return found == writes.end() ? nullptr : &found->second;
}

bool Inotify::MayHaveMissed(WatchId id) const {
  return id == kNoWatch || earlier_gaps_.everywhere || gaps_.everywhere ||
         (watches_.at(id).is_new && (earlier_gaps_.in_new_watches || gaps_.in_new_watches));
}

}  // namespace hotconf
