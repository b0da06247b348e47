#include "agent/roles/outputs/folder/takeover.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace hotconf::folder {
namespace {

constexpr size_t kMaxOriginalBytes = 64 * kMiB;

class TakeoverPlanner {
 public:
  TakeoverPlanner(const Directory& root, const Slot& slot, Layout layout, const Manifest& owned,
                  const Names& names)
      : root_(root),
        slot_(slot),
        linked_(layout == Layout::kLinked),
        owned_(owned),
        names_(names) {}

  Result<Takeover> Plan() && {
    if (!std::ranges::includes(owned_.files, names_)) {
      Result<std::map<Slot, Manifest>> slots = Slot::ReadAll(root_);
      if (!slots.ok()) return slots.error();
      others_ = *std::move(slots);
      others_.erase(slot_);
      owned_tops_ = TopsOf(owned_.files);
    }
    for (const std::string& name : names_) {
      const std::string place = linked_ ? TopOf(name) : name;
      std::optional<Error> obstacle = InAnothersShare(name);
      if (!obstacle && !linked_) obstacle = InTheFoldersAbove(name);
      if (!obstacle) obstacle = AtThePlace(place, owned_.files.contains(name));
      if (obstacle) plan_.obstacles.emplace(name, *std::move(obstacle));
    }
    std::ranges::sort(plan_.originals, {}, &File::name);
    return std::move(plan_);
  }

 private:
  Error InTheWay(const std::string& name, const std::string& what) const {
    return Error{what + "; move it away, or rename the entry", ErrorCode::kUnavailable}.In(
        (root_.path() / name).native());
  }

  std::optional<Error> InAnothersShare(const std::string& name) {
    const std::string top = TopOf(name);
    for (const auto& [other, manifest] : others_) {
      // One link stands for a whole subfolder, so two writers cannot share that.
      const bool whole = linked_ || root_.LinkTarget(top) == other.ThroughData(top);
      bool taken = manifest.files.contains(name);
      bool hides = false;
      for (auto file = manifest.files.lower_bound(top);
           whole && file != manifest.files.end() && file->starts_with(top); ++file) {
        if (TopOf(*file) != top) continue;
        taken = true;
        hides = hides || !linked_ || !names_.contains(*file);
      }
      if (!taken) continue;
      if (hides || other.HeldByAnother(root_)) {
        return InTheWay(whole ? top : name,
                        "is listed in " + other.manifest() + ", as another writer's");
      }
      plan_.yielding.emplace(other, manifest).first->second.files.erase(name);
      yielded_.insert(linked_ ? top : name);
    }
    return std::nullopt;
  }

  std::optional<Error> InTheFoldersAbove(const std::string& name) const {
    std::string nearest;
    for (const std::string_view view : FoldersOf(name)) {
      const std::string folder(view);
      const Directory::Kind kind = root_.KindOf(folder);
      if (kind == Directory::Kind::kFolder) {
        nearest = folder;
      } else if (kind == Directory::Kind::kAbsent || IsOurs(folder)) {
        break;
      } else {
        return InTheWay(folder, "is a file or a link, where a real folder is needed");
      }
    }
    if (nearest.empty()) return std::nullopt;
    const Result<Directory> folder = root_.Folder(nearest);
    if (!folder.ok()) return folder.error();
    if (!folder->IsWritable()) return InTheWay(nearest, "is a folder that hotconf may not write");
    return std::nullopt;
  }

  std::optional<Error> AtThePlace(const std::string& place, bool owned) {
    if (root_.KindOf(place) == Directory::Kind::kFolder) return InAFolderThatMustGo(place, place);
    if (owned || IsOurs(place) || yielded_.contains(place)) return std::nullopt;
    if (linked_ && owned_tops_.contains(place)) return std::nullopt;
    if (!linked_ && root_.LinkTarget(TopOf(place)) == slot_.ThroughData(TopOf(place)))
      return std::nullopt;
    if (!plan_.originals.empty() && plan_.originals.back().name == place) return std::nullopt;
    Result<File> original = root_.Read(place, kMaxOriginalBytes);
    if (original.ok()) {
      plan_.originals.push_back(*std::move(original));
    } else if (original.error().code != ErrorCode::kNotFound) {
      return InTheWay(place,
                      "is not hotconf's, and cannot be kept (" + original.error().message + ")");
    }
    return std::nullopt;
  }

  // A real folder can give way to a file or link only if it holds nothing but our own.
  std::optional<Error> InAFolderThatMustGo(const std::string& place,
                                           const std::string& name) const {
    const Result<Directory> folder = root_.Folder(name);
    const Result<std::vector<std::string>> children = folder.ok() ? folder->List() : folder.error();
    if (!children.ok()) return children.error();
    for (const std::string& child : *children) {
      const std::string path = name + "/" + child;
      if (owned_.folders.contains(path)) {
        if (std::optional<Error> obstacle = InAFolderThatMustGo(place, path)) return obstacle;
      } else if (!owned_.files.contains(path)) {
        return InTheWay(place, "is a folder with files that are not ours");
      }
    }
    return std::nullopt;
  }

  bool IsOurs(const std::string& name) const {
    return owned_.files.contains(name) || root_.LinkTarget(name) == slot_.ThroughData(name);
  }

  const Directory& root_;
  const Slot& slot_;
  const bool linked_;
  const Manifest& owned_;
  const Names& names_;
  Names owned_tops_;
  std::map<Slot, Manifest> others_;
  Names yielded_;
  Takeover plan_;
};

Result<void> FindGuests(const Directory& set, const std::string& name, const Manifest& owned,
                        Names& guests) {
  if (owned.files.contains(name)) return {};
  if (set.KindOf(name) != Directory::Kind::kFolder) {
    if (name.find('/') != std::string::npos) guests.insert(name);
    return {};
  }
  const Result<Directory> folder = set.Folder(name);
  const Result<std::vector<std::string>> children = folder.ok() ? folder->List() : folder.error();
  if (!children.ok()) return children.error();
  for (const std::string& child : *children) {
    if (Result<void> found = FindGuests(set, name + "/" + child, owned, guests); !found.ok()) {
      return found;
    }
  }
  return {};
}

}  // namespace

bool SameContent(const File& a, const File* b) {
  return b != nullptr && a.link == b->link && SameBytes(a.bytes, b->bytes);
}

Result<Names> GuestsIn(const Directory& set, const Manifest& owned) {
  Names guests;
  for (const std::string& top : TopsOf(owned.files)) {
    if (Result<void> found = FindGuests(set, top, owned, guests); !found.ok()) return found.error();
  }
  return guests;
}

Result<Takeover> PlanTakeover(const Directory& root, const Slot& slot, Layout layout,
                              const Manifest& owned, const Names& names) {
  return TakeoverPlanner(root, slot, layout, owned, names).Plan();
}

}  // namespace hotconf::folder
