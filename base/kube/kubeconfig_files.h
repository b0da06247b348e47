// The files of a kubeconfig, merged as kubectl does: the first to define a name, or to set
// current-context, wins.
#pragma once

#include <filesystem>
#include <list>
#include <optional>
#include <string>
#include <string_view>

#include "base/core/result.h"
#include "base/document/document.h"
#include "base/document/reader.h"

namespace hotconf::kube {

// The body of a cluster, user or context, and the folder of its file.
struct Stanza {
  Reader body;
  std::filesystem::path base;
};

class KubeconfigFiles {
 public:
  Result<void> Add(const std::filesystem::path& path);

  // Empty if no file sets it.
  std::string CurrentContext();
  // `kind` is "cluster", "user" or "context". The stanza must not outlive this.
  std::optional<Stanza> Find(const std::string& kind, std::string_view name);
  // The same, but one that is not there is a mistake.
  std::optional<Stanza> Require(const std::string& kind, std::string_view name);
  // The first mistake that has been met, here or through a stanza.
  Result<void> Check() const;

 private:
  struct File {
    std::filesystem::path path;
    Node root;
    Errors errors;
  };

  std::list<File> files_;  // Readers point into them.
};

}  // namespace hotconf::kube
