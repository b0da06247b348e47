#include "agent/cli/commands/kubectl_plugin.h"

#include <algorithm>
#include <filesystem>
#include <string_view>

namespace hotconf {
namespace {

// How many words the cluster flag that begins with `word` has; 0 if it is none.
size_t LengthOfClusterFlag(std::string_view word) {
  for (const std::string_view name : {"-n", "--namespace", "--context", "--kubeconfig"}) {
    if (word == name) return 2;
    if (word.starts_with(name) && (name == "-n" || word[name.size()] == '=')) return 1;
  }
  return 0;
}

}  // namespace

bool IsKubectlPlugin(const std::vector<std::string>& words) {
  return !words.empty() && std::filesystem::path(words.front()).filename() == "kubectl-hotconf";
}

std::vector<std::string> WithClusterFlagsLast(std::vector<std::string> words) {
  std::vector<std::string> ordered;
  std::vector<std::string> moved;
  size_t at = 0;
  while (at < words.size()) {
    const size_t length = at == 0 ? 0 : LengthOfClusterFlag(words[at]);
    if (length == 0 && at > 0 && words[at].starts_with('-')) break;
    if (words[at].starts_with("-n=")) words[at].replace(0, 2, "--namespace");
    const size_t end = std::min(at + std::max<size_t>(length, 1), words.size());
    for (; at < end; ++at) (length == 0 ? ordered : moved).push_back(words[at]);
  }
  ordered.insert(ordered.end(), moved.begin(), moved.end());
  for (; at < words.size(); ++at) ordered.push_back(words[at]);
  return ordered;
}

}  // namespace hotconf
