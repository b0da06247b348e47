#include "agent/roles/outputs/folder/rewrite.h"

#include <tuple>

namespace hotconf::folder {
namespace {

// Each takes a descriptor for a while, and for many the general way costs no more.
constexpr size_t kMaxRewritten = 16;

auto AllButBytes(const File& file) {
  return std::tie(file.name, file.mode, file.owner, file.group, file.inheritable, file.link);
}

}  // namespace

std::optional<std::vector<size_t>> RewrittenFiles(const Files& before, const Files& after) {
  std::vector<size_t> places;
  if (&before == &after) return places;
  if (before.size() != after.size()) return std::nullopt;
  for (size_t i = 0; i < after.size(); ++i) {
    if (AllButBytes(before[i]) != AllButBytes(after[i])) return std::nullopt;
    if (SameBytes(before[i].bytes, after[i].bytes)) continue;
    if (places.size() == kMaxRewritten) return std::nullopt;
    places.push_back(i);
  }
  return places;
}

SwapResult Rewrite(const Directory& root, const Slot& slot, const Files& files, bool sync) {
  SwapResult result;
  Files aside = files;
  for (File& file : aside) {
    file.name = slot.ScratchName();
    if (result.outcome.ok()) result.outcome = root.Create(file);
  }
  for (const File& file : aside) {
    if (result.outcome.ok() && sync) result.outcome = root.Sync(file.name);
  }
  for (size_t i = 0; i < files.size() && result.outcome.ok(); ++i) {
    result.left.replaced.push_back(root.Hold(files[i].name));
    result.outcome = root.Move(aside[i].name, root, files[i].name);
    result.touched = result.touched || result.outcome.ok();
    const std::vector<std::string_view> above = FoldersOf(files[i].name);
    if (sync) result.left.unsynced.emplace(above.empty() ? "." : above.back());
  }
  return result;
}

}  // namespace hotconf::folder
