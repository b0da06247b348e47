#include "agent/engine/state/blob_folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <utility>

#include "base/core/children.h"
#include "base/core/files.h"

namespace hotconf {

BlobClaim BlobFolder::Claim(const std::string& name) {
  auto& [key, blob] = *blobs_.try_emplace(name).first;
  BlobClaim claim = blob.claim.lock();
  if (!claim) {
    claim = {&key, [this](const std::string* released) { released_.push_back(*released); }};
    blob.claim = claim;
  }
  return claim;
}

Result<void> BlobFolder::Write(const std::string& name, std::string_view bytes) {
  Blob& blob = blobs_.at(name);
  if (blob.on_disk) return {};
  Result<void> written = ReplaceFile(path_ / name, bytes, 0600);
  blob.on_disk = written.ok();
  return written;
}

void BlobFolder::Sweep() {
  for (std::string& name : std::exchange(released_, {})) {
    const auto blob = blobs_.find(name);
    if (blob == blobs_.end() || !blob->second.claim.expired()) continue;
    blobs_.erase(blob);
    std::error_code failure;
    std::filesystem::remove(path_ / name, failure);
    if (!failure) continue;
    blobs_.try_emplace(name);  // For the next time.
    released_.push_back(std::move(name));
  }
  swept_ = StampNow();
}

bool BlobFolder::IsAsSwept() const { return swept_ && swept_ == StampNow(); }

Result<void> BlobFolder::Survey() {
  swept_.reset();
  Result<void> done = MakeFolder(path_, 0700);
  if (done.ok()) done = SyncFolder(path_);
  if (done.ok()) done = SyncFolder(path_.parent_path());
  if (!done.ok()) return done;
  for (auto& [name, blob] : blobs_) blob.on_disk = false;
  done = VisitChildren(AT_FDCWD, path_.c_str(), [this](const Child& child) {
    const auto [blob, unknown] = blobs_.try_emplace(std::string(child.name));
    blob->second.on_disk = true;
    if (unknown) released_.push_back(blob->first);
    return true;
  });
  if (!done.ok()) return done.error().In(path_.native());
  return {};
}

std::optional<BlobFolder::Stamp> BlobFolder::StampNow() const {
  struct stat folder {};
  if (stat(path_.c_str(), &folder) != 0) return std::nullopt;
  return Stamp(folder.st_dev, folder.st_ino, folder.st_ctim.tv_sec, folder.st_ctim.tv_nsec);
}

}  // namespace hotconf
