#include "base/kube/kubeconfig_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <vector>

#include "base/core/files.h"
#include "base/core/text.h"

namespace hotconf::kube {
namespace {

void KeepLastOfEachKey(Node& node) {
  if (node.is_map()) {
    std::set<std::string> seen;
    std::ranges::reverse(node.children);
    std::erase_if(node.children,
                  [&seen](const Node& member) { return !seen.insert(member.name).second; });
    std::ranges::reverse(node.children);
  }
  for (Node& child : node.children) KeepLastOfEachKey(child);
}

void CheckNamesDiffer(const Reader& list) {
  std::set<std::string> names;
  for (const Reader& item : list.Items()) {
    if (!names.insert(item["name"].Text()).second) item["name"].Fail("is given twice; remove one");
  }
}

}  // namespace

// kubectl reads only the first document, and lets a key that is given twice pass.
Result<void> KubeconfigFiles::Add(const std::filesystem::path& path) {
  const Result<std::string> text = ReadFile(path, Limits{}.entry_bytes);
  if (!text.ok()) return text.error();
  Result<std::vector<Node>> documents = ParseDocuments(*text, {}, Syntax::kMixedYaml);
  if (!documents.ok()) return documents.error().In(path.string());
  File& file = files_.emplace_back(File{std::filesystem::absolute(path)});
  if (!documents->empty()) file.root = std::move(documents->front());
  KeepLastOfEachKey(file.root);
  const Reader root(file.root, file.errors);
  if (!root["kind"].Text().empty()) root["kind"].OneOf({"Config"});
  for (const char* list : {"clusters", "users", "contexts"}) CheckNamesDiffer(root[list]);
  return Check();
}

std::string KubeconfigFiles::CurrentContext() {
  for (File& file : files_) {
    std::string name = Reader(file.root, file.errors)["current-context"].Text();
    if (!name.empty()) return name;
  }
  return "";
}

std::optional<Stanza> KubeconfigFiles::Find(const std::string& kind, std::string_view name) {
  for (File& file : files_) {
    for (const Reader& item : Reader(file.root, file.errors)[kind + "s"].Items()) {
      if (item["name"].Text() == name) return Stanza{item[kind], file.path.parent_path()};
    }
  }
  return std::nullopt;
}

std::optional<Stanza> KubeconfigFiles::Require(const std::string& kind, std::string_view name) {
  std::optional<Stanza> found = Find(kind, name);
  if (!found) {
    files_.front().errors.push_back(
        {fmt::format("has no {0} named {1}; see `kubectl config get-{0}s`", kind, Quote(name))});
  }
  return found;
}

Result<void> KubeconfigFiles::Check() const {
  for (const File& file : files_) {
    if (!file.errors.empty()) return file.errors.front().In(file.path.string());
  }
  return {};
}

}  // namespace hotconf::kube
