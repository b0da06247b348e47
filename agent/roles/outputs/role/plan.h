#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "agent/role/role.h"
#include "agent/roles/outputs/role/settings.h"

namespace hotconf::outputs {

class Plan final : public RolePlan {
 public:
  explicit Plan(std::vector<SettingsPtr> outputs) : outputs_(std::move(outputs)) {}

  const std::vector<SettingsPtr>& outputs() const { return outputs_; }

  std::vector<Compiler> compilers() const override;
  Duration proving_time() const override;
  std::map<std::filesystem::path, std::string> files() const override;
  void AddRights(kube::Rights& rights) const override;
  // Runs each check on a private copy of the output's files.
  Errors Rehearse(const SnapshotPtr& snapshot) const override;
  std::vector<std::unique_ptr<FilePreview>> Previews(const SnapshotPtr& snapshot) const override;
  Result<std::unique_ptr<Role>> Start(const Host& host) const override;

 private:
  std::vector<SettingsPtr> outputs_;
};

}  // namespace hotconf::outputs
