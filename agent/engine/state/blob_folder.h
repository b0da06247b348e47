#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "base/core/result.h"

namespace hotconf {

// Keeps a blob from being swept, for as long as any copy of it lives.
using BlobClaim = std::shared_ptr<const void>;

// A folder of files that are named by their content and never change. It remembers which it has, so
// that no call but Survey() costs more as they grow in number. Calls block; one thread at a time.
// It must outlive its claims.
class BlobFolder {
 public:
  explicit BlobFolder(std::filesystem::path path) : path_(std::move(path)) {}
  BlobFolder(const BlobFolder&) = delete;
  BlobFolder& operator=(const BlobFolder&) = delete;
  ~BlobFolder() = default;

  const std::filesystem::path& path() const { return path_; }

  BlobClaim Claim(const std::string& name);
  // Unless it is there already. It is then whole and durable. Requires a claim on it.
  Result<void> Write(const std::string& name, std::string_view bytes);
  // Removes the files that have no claim.
  void Sweep();

  // Whether no file has come or gone since the last Sweep().
  bool IsAsSwept() const;
  // Makes the folder if need be, makes it and its parent durable, and learns what it holds.
  Result<void> Survey();

 private:
  struct Blob {
    std::weak_ptr<const void> claim;
    bool on_disk = false;
  };
  using Stamp = std::tuple<uint64_t, uint64_t, int64_t, int64_t>;

  std::optional<Stamp> StampNow() const;

  const std::filesystem::path path_;
  std::unordered_map<std::string, Blob> blobs_;
  std::vector<std::string> released_;  // Those that may have no claim.
  std::optional<Stamp> swept_;
};

}  // namespace hotconf
