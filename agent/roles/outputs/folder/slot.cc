#include "agent/roles/outputs/folder/slot.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>

#include "base/core/hash.h"
#include "base/loop/predecessor.h"

namespace hotconf::folder {
namespace {

// A folder can be opened only for reading, and so given only read locks. Each writer takes one on
// the byte of its number, and then looks for another's.
struct flock LockOn(int number, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = number, .l_len = 1};
}

// Then all that can be known is that its slot is taken.
bool IsAnotherUsers(const Directory& root, const std::string& manifest) {
  const Result<FileStamp> stamp = root.Stamp(manifest);
  return stamp.ok() && stamp->owner != geteuid() &&
         faccessat(root.fd(), manifest.c_str(), R_OK, AT_EACCESS) != 0;
}

}  // namespace

Slot Slot::For(const std::map<Slot, Manifest>& slots, const Writer& writer) {
  for (const bool exactly : {true, false}) {
    for (const auto& [slot, manifest] : slots) {
      if (manifest.writer && (exactly ? *manifest.writer == writer : manifest.writer->Is(writer))) {
        return slot;
      }
    }
  }
  int number = 1;
  while (slots.contains(Slot(number)) && slots.at(Slot(number)).writer) ++number;
  return Slot(number);
}

Result<Slot> Slot::Claim(const Directory& root, const Writer& writer) {
  Result<Slot> slot = Slot();
  // Two that start together may both want the first free slot, so it is chosen anew each time.
  const bool settled = TakeFromPredecessor([&] {
    const Result<std::map<Slot, Manifest>> slots = ReadAll(root);
    slot = slots.ok() ? Result<Slot>(For(*slots, writer)) : slots.error();
    return !slot.ok() || slot->Lock(root);
  });
  if (!settled) {
    return Error{"another hotconf is writing this output's files", ErrorCode::kUnavailable,
                 root.path().native()};
  }
  Result<Manifest> manifest = slot.ok() ? slot->ReadManifest(root) : slot.error();
  if (!manifest.ok()) return manifest.error();
  if (std::exchange(manifest->writer, writer) == writer) return slot;
  // Files from an earlier run are of use even where nothing can be written now.
  const Result<void> written = slot->WriteManifest(root, *manifest, /*sync=*/false);
  if (!written.ok() && manifest->files.empty()) return written.error();
  return slot;
}

Result<std::map<Slot, Manifest>> Slot::ReadAll(const Directory& root) {
  const Result<std::vector<std::string>> names = root.List();
  if (!names.ok()) return names.error();
  std::map<Slot, Manifest> slots;
  for (const std::string& name : *names) {
    if (!name.starts_with("..")) continue;
    int number = 1;
    std::from_chars(&name[name.rfind('.') + 1], name.data() + name.size(), number);
    const Slot slot(number);
    if (name != slot.manifest()) continue;
    Result<Manifest> manifest = slot.ReadManifest(root);
    if (!manifest.ok() && IsAnotherUsers(root, name)) manifest = Manifest{.writer = Writer{}};
    if (!manifest.ok()) return manifest.error();
    slots.emplace(slot, *std::move(manifest));
  }
  return slots;
}

Result<Manifest> Slot::ReadManifest(const Directory& root) const {
  const Result<File> file = root.Read(manifest(), std::numeric_limits<size_t>::max());
  if (!file.ok() && file.error().code == ErrorCode::kNotFound) return Manifest{};
  Result<Manifest> read = file.ok() ? Manifest::Parse(*file->bytes) : file.error();
  if (!read.ok()) return read.error().In((root.path() / manifest()).native());
  // One that is a comment has the permissions that it was meant to have.
  if (file->bytes->starts_with('#') && (file->mode & S_IROTH) == 0) read->BeAsOpenAs({*file});
  return read;
}

Result<void> Slot::WriteManifest(const Directory& root, const Manifest& manifest, bool sync) const {
  return root.Save({this->manifest(), MakeBytes(manifest.Serialize()), manifest.mode,
                    manifest.owner, manifest.group},
                   ScratchName(), sync);
}

bool Slot::HeldByAnother(const Directory& root) const {
  struct flock lock = LockOn(number_, F_WRLCK);
  return fcntl(root.fd(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

std::string Slot::ScratchName() const { return scratch_prefix() + RandomHex(6); }

bool Slot::IsScratchName(std::string_view name) {
  return name.starts_with(Slot().manifest()) && name.find('-') != std::string_view::npos;
}

std::string Slot::Name(const std::string& stem) const {
  return number_ == 1 ? stem : stem + "." + std::to_string(number_);
}

bool Slot::Lock(const Directory& root) const {
  struct flock lock = LockOn(number_, F_RDLCK);
  fcntl(root.fd(), F_OFD_SETLK, &lock);
  if (!HeldByAnother(root)) return true;
  lock = LockOn(number_, F_UNLCK);
  fcntl(root.fd(), F_OFD_SETLK, &lock);
  return false;
}

}  // namespace hotconf::folder
