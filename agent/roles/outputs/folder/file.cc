#include "agent/roles/outputs/folder/file.h"

#include <algorithm>
#include <climits>

#include "base/core/text.h"

namespace hotconf::folder {

Result<void> CheckName(std::string_view name) {
  if (name.starts_with('/')) return Error{"it is absolute"};
  const auto is_control = [](unsigned char c) { return c < ' ' || c == '\x7f'; };
  if (!IsUtf8(name) || std::ranges::any_of(name, is_control)) {
    return Error{"it is not printable text"};
  }
  if (name.size() >= PATH_MAX) return Error{"it is longer than a path can be"};
  for (size_t start = 0; start <= name.size();) {
    const std::string_view part = name.substr(start, name.find('/', start) - start);
    start += part.size() + 1;
    if (part == "..") return Error{"it has a \"..\" part, which could lead outside the folder"};
    if (part.empty() || part == ".") return Error{"it has an empty or \".\" part"};
    if (part.size() > NAME_MAX) return Error{"a part of it is longer than a file's name can be"};
  }
  if (name.starts_with("..")) return Error{"names that start with \"..\" are hotconf's own"};
  return {};
}

std::string TopOf(std::string_view name) { return std::string(name.substr(0, name.find('/'))); }

std::vector<std::string_view> FoldersOf(std::string_view name) {
  std::vector<std::string_view> folders;
  for (size_t at = name.find('/'); at != std::string_view::npos; at = name.find('/', at + 1)) {
    folders.push_back(name.substr(0, at));
  }
  return folders;
}

Names FoldersOf(const Files& files) {
  Names folders;
  for (const File& file : files) {
    for (const std::string_view folder : FoldersOf(file.name)) folders.emplace(folder);
  }
  return folders;
}

Names NamesOf(const Files& files) {
  Names names;
  for (const File& file : files) names.insert(names.end(), file.name);
  return names;
}

Names TopsOf(const Names& names) {
  Names tops;
  for (const std::string& name : names) tops.insert(TopOf(name));
  return tops;
}

bool IsClosedCopyOf(const File& file, const File& other) {
  return file.mode != other.mode && (file.mode & ~other.mode) == 0 && *file.bytes == *other.bytes;
}

const File* FindFile(const Files& files, std::string_view name) {
  const auto found = std::ranges::lower_bound(files, name, {}, &File::name);
  return found != files.end() && found->name == name ? &*found : nullptr;
}

}  // namespace hotconf::folder
