#include "agent/roles/static_pods/role/folders.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "agent/roles/static_pods/manifests/pod.h"
#include "base/core/files.h"

namespace hotconf::staticpods {
namespace {

std::string PodIdentity(const Json& pod) {
  return JsonText(pod, {"metadata", "namespace"}) + "/" + JsonText(pod, {"metadata", "name"});
}

bool EndsInDigest(const std::string& name) {
  const size_t dash = name.find_last_not_of("0123456789abcdef");
  return dash != std::string::npos && name[dash] == '-' &&
         name.size() - dash - 1 == manifests::kFolderDigits;
}

}  // namespace

Result<Manifest> ReadManifest(const std::filesystem::path& file) {
  Result<std::string> text = ReadFile(file, manifests::kMaxManifestBytes);
  if (text.ok()) return Manifest(*std::move(text));
  if (text.error().code == ErrorCode::kNotFound) return Manifest();
  return text.error();
}

Result<void> WriteManifest(const std::filesystem::path& file, const Manifest& text) {
  if (Result<void> made = MakeFolder(file.parent_path(), 0700); !made.ok()) return made;
  if (text) return ReplaceFile(file, *text, 0600);
  if (unlink(file.c_str()) != 0 && errno != ENOENT) {
    return Error::FromErrno("cannot remove", errno).In(file.native());
  }
  return SyncFolder(file.parent_path());
}

std::vector<std::filesystem::path> FindRivals(const std::filesystem::path& file, const Json& pod,
                                              const Limits& limits) {
  std::vector<std::filesystem::path> rivals;
  for (const std::filesystem::path& path : ListFolder(file.parent_path())) {
    std::error_code unused;
    if (path == file || path.filename().native().starts_with('.') ||
        !std::filesystem::is_regular_file(path, unused)) {
      continue;
    }
    const Result<std::string> text = ReadFile(path, manifests::kMaxManifestBytes);
    if (!text.ok() || text->find(JsonText(pod, {"metadata", "name"})) == std::string::npos) {
      continue;
    }
    const Result<Json> other = manifests::ParsePod(*text, limits);
    if (other.ok() && PodIdentity(*other) == PodIdentity(pod)) rivals.push_back(path);
  }
  return rivals;
}

Result<void> WriteMountedFiles(const manifests::Rendered& rendered) {
  for (const auto& [folder, files] : rendered.folders) {
    // The parent keeps the node's users out; a container, whatever its user, sees only the folder.
    Result<void> done = MakeFolder(folder.parent_path(), 0700);
    if (done.ok()) done = MakeFolder(folder, 0755);
    for (const auto& [name, text] : files) {
      const Result<std::string> present = ReadFile(folder / name, text.size());
      if (!done.ok() || (present.ok() && *present == text)) continue;
      done = ReplaceFile(folder / name, text, 0644);
    }
    if (done.ok()) done = SyncFolder(folder.parent_path());
    if (done.ok()) done = SyncFolder(folder.parent_path().parent_path());
    if (!done.ok()) return done;
  }
  return {};
}

void RemoveUnmounted(const std::filesystem::path& parent, const std::vector<Manifest>& manifests) {
  for (const std::filesystem::path& folder : ListFolder(parent)) {
    const std::string name = folder.filename();
    const auto mounts = [&](const Manifest& text) {
      return text && text->find(name) != std::string::npos;
    };
    std::error_code unused;  // What cannot be removed does no harm.
    if (EndsInDigest(name) && std::ranges::none_of(manifests, mounts)) {
      std::filesystem::remove_all(folder, unused);
    }
  }
}

}  // namespace hotconf::staticpods
