// Kubernetes objects in files: manifests, or what `kubectl get -o yaml` or `-o json` prints.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/core/result.h"
#include "base/document/document.h"
#include "base/document/limits.h"
#include "base/document/reader.h"

namespace hotconf::debugger {

// Room for all the Nodes of the largest cluster that Kubernetes supports.
Limits ManifestLimits();

struct Manifest {
  std::string Metadata(std::string_view key) const;

  std::string source;  // Its file.
  std::string kind;
  Node object;
};

struct WantedKind {
  std::string_view group;  // Empty for the core group.
  std::string_view kind;
  bool namespaced = false;
};

// The text of a file, or of standard input for "-".
Result<std::string> ReadInput(const std::string& path, const Limits& limits);

// Gathers objects of the wanted kinds from documents and Lists, and ignores other kinds. As with
// `kubectl apply`, an object replaces an earlier one of the same name.
class ManifestReader {
 public:
  // An object that needs a namespace and names none gets `ns`, or is an error if that is empty.
  // `findings` must outlive the reader.
  ManifestReader(std::string ns, const Limits& limits, Findings& findings)
      : ns_(std::move(ns)), limits_(limits), findings_(findings) {}

  std::vector<Manifest> ReadAll(std::span<const std::string> paths,
                                std::span<const WantedKind> wanted);
  // Nothing, and an error, unless the file holds exactly one object of that kind.
  std::optional<Manifest> ReadOne(const std::string& path, const WantedKind& wanted);

  // Returns `read(a Reader of the object)`, and reports its mistakes under the object's file.
  template <typename Read>
  auto Decode(const Manifest& manifest, Read read) {
    Errors errors;
    auto decoded = read(Reader(manifest.object, errors));
    Report(errors, manifest.source);
    return decoded;
  }
  void Report(const Errors& errors, const std::string& source);

 private:
  void Collect(Manifest manifest, std::span<const WantedKind> wanted, std::vector<Manifest>& out);
  void FillNamespace(Manifest& manifest);
  std::vector<Manifest> KeepLatest(std::vector<Manifest> manifests);
  void Fail(const Manifest& manifest, std::string message);

  std::string ns_;
  Limits limits_;
  Findings& findings_;
};

}  // namespace hotconf::debugger
