#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "agent/role/file_preview.h"
#include "agent/roles/outputs/role/content.h"

namespace hotconf::outputs {

// One output that has a folder, and what it is to hold.
class FolderPreview final : public FilePreview {
 public:
  // `snapshot` was judged by a plan that has `settings`.
  FolderPreview(SettingsPtr settings, SnapshotPtr snapshot);

  std::string name() const override { return settings_->name; }
  std::filesystem::path directory() const override { return settings_->directory(); }
  std::string Listing() const override;
  Result<std::string> Diff() const override;
  Result<void> WriteTo(const std::filesystem::path& folder,
                       const std::vector<std::filesystem::path>& spared) const override;

 private:
  std::string ShownPath(const std::string& name) const;
  // Whether a file in place may hold a secret, which may be one that no source has any longer.
  bool MayBeSecret(const folder::File& placed) const;

  SettingsPtr settings_;
  SnapshotPtr snapshot_;
  ContentPtr wanted_;  // As the verdict made it.
  ContentPtr keyed_;   // With a mark that can be shown.
};

}  // namespace hotconf::outputs
