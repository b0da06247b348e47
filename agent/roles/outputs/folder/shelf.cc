#include "agent/roles/outputs/folder/shelf.h"

#include <sys/stat.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "agent/roles/outputs/folder/comment.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::folder {
namespace {

constexpr size_t kAnySize = std::numeric_limits<size_t>::max();  // For files that we wrote.

Result<void> ReadTree(const Directory& folder, const std::string& prefix, Files& files) {
  const Result<std::vector<std::string>> names = folder.List();
  if (!names.ok()) return names.error();
  for (const std::string& name : *names) {
    if (folder.KindOf(name) == Directory::Kind::kFolder) {
      const Result<Directory> below = folder.Folder(name);
      Result<void> read = below.ok() ? ReadTree(*below, prefix + name + "/", files) : below.error();
      if (!read.ok()) return read;
      continue;
    }
    Result<File> file = folder.Read(name, kAnySize);
    if (!file.ok()) return file.error();
    file->name = prefix + name;
    if (CheckName(file->name).ok()) files.push_back(*std::move(file));
  }
  return {};
}

std::string Pack(const Files& files) {
  Json list = Json::array();
  for (const File& file : files) {
    Json& item = list.emplace_back(Json{{"name", file.name}, {"mode", file.mode}});
    if (file.owner) item["owner"] = *file.owner;
    if (file.group) item["group"] = *file.group;
    if (file.link) item["link"] = true;
    if (IsUtf8(*file.bytes)) {
      item["text"] = *file.bytes;
    } else {
      item["base64"] = Base64Encode(*file.bytes);
    }
  }
  return AsComment({{"version", 1}, {"files", list}});
}

// Nothing if it is damaged.
std::optional<Files> Unpack(std::string_view text) {
  const Result<Json> json = ParseComment(text);
  if (!json.ok()) return std::nullopt;
  Files files;
  try {
    for (const Json& item : json->at("files")) {
      const std::optional<std::string> bytes =
          item.contains("text") ? item.at("text").get<std::string>()
                                : Base64Decode(item.at("base64").get<std::string>());
      if (!bytes || !CheckName(item.at("name").get<std::string>()).ok()) return std::nullopt;
      File& file = files.emplace_back(
          File{item.at("name"), MakeBytes(*bytes), item.at("mode").get<mode_t>() & ACCESSPERMS});
      if (item.contains("owner")) file.owner = item.at("owner").get<uid_t>();
      if (item.contains("group")) file.group = item.at("group").get<gid_t>();
      file.link = item.contains("link");
    }
  } catch (const Json::exception&) {
    return std::nullopt;
  }
  return files;
}

}  // namespace

Result<std::optional<Files>> Shelf::Get(const std::string& name) const {
  const Result<std::optional<Directory>> set = SetBehind(name);
  if (!set.ok()) return set.error();
  std::optional<Files> files;
  if (const std::optional<Directory>& folder = *set) {
    if (const Result<void> read = ReadTree(*folder, "", files.emplace()); !read.ok()) {
      return read.error();
    }
  } else if (const Result<File> packed = root_.Read(name, kAnySize); packed.ok()) {
    files = Unpack(*packed->bytes);
  } else if (packed.error().code == ErrorCode::kUnavailable) {
    return packed.error();
  }
  if (files) std::ranges::sort(*files, {}, &File::name);
  return files;
}

Result<void> Shelf::Put(const std::string& name, const Files& files, const Names& fresh,
                        const Directory* live) const {
  const std::string set = slot_.ScratchName();
  const std::string next = slot_.ScratchName();
  Result<void> done;
  if (options_.has_own_subfolders()) {
    done = WriteSet(set, files, live != nullptr ? fresh : NamesOf(files), live);
    if (done.ok()) done = root_.MakeLink(next, set);
  } else {
    File packed = FileToHold(files, options_.access);
    packed.name = next;
    packed.bytes = MakeBytes(Pack(files));
    done = root_.Create(packed);
    if (done.ok() && options_.sync) done = root_.Sync(next);
  }
  if (done.ok()) done = root_.Move(next, root_, name);
  if (done.ok()) return options_.sync ? root_.Sync(".") : done;
  Erase(set);
  Erase(next);
  return done;
}

Result<std::optional<Directory>> Shelf::SetBehind(const std::string& link) const {
  const std::string set = root_.LinkTarget(link);
  if (!set.starts_with(slot_.scratch_prefix()) || set.find('/') != std::string::npos) {
    return std::nullopt;
  }
  Result<Directory> opened = root_.Folder(set);
  if (opened.ok()) return *std::move(opened);
  if (opened.error().code == ErrorCode::kNotFound) return std::nullopt;
  return opened.error();
}

Result<void> Shelf::WriteSet(const std::string& set, const Files& files, const Names& fresh,
                             const Directory* live) const {
  if (Result<void> made = root_.MakeFolder(set, options_.access); !made.ok()) return made;
  const Result<Directory> target = root_.Folder(set);
  if (!target.ok()) return target.error();
  Names unsynced = FoldersOf(files);
  for (const std::string& folder : unsynced) {
    if (Result<void> made = target->MakeFolder(folder, options_.access); !made.ok()) return made;
  }
  // The fresh ones first, so that the disk writes them while the others are being linked.
  for (const bool fresh_ones : {true, false}) {
    for (const File& file : files) {
      if (fresh.contains(file.name) != fresh_ones) continue;
      if (!fresh_ones && (live == nullptr || live->HardLink(file.name, *target, file.name).ok())) {
        continue;
      }
      if (Result<void> made = target->Create(file); !made.ok()) return made;
      if (!file.link) unsynced.insert(file.name);
    }
  }
  if (!options_.sync) return {};
  for (const std::string& name : unsynced) {
    if (Result<void> synced = target->Sync(name); !synced.ok()) return synced;
  }
  return target->Sync(".");
}

void Shelf::Erase(const std::string& scratch) const {
  std::error_code unused;  // What cannot go now is found again by the next sweep.
  std::filesystem::remove_all(options_.path / scratch, unused);
}

File FileToHold(const Files& files, const Access& access) {
  File holder{.mode = 0644, .owner = access.owner, .group = access.group};
  for (const File& file : files) {
    if (file.link || (file.mode & S_IROTH) != 0) continue;
    const bool for_our_group = access.group && file.group.value_or(*access.group) == access.group;
    holder.mode &= for_our_group ? file.mode | S_IRWXU : S_IRWXU;
  }
  return holder;
}

}  // namespace hotconf::folder
