#include "agent/roles/outputs/role/plan.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "agent/roles/action/caller.h"
#include "agent/roles/outputs/role/content.h"
#include "agent/roles/outputs/role/feature.h"
#include "agent/roles/outputs/role/outputs_role.h"

namespace hotconf::outputs {
namespace {

Result<void> RunCheck(const Settings& settings, const SnapshotPtr& snapshot,
                      const std::filesystem::path& files) {
  const notify::Action& action = settings.check->action;
  const notify::Outcome outcome =
      notify::RunCommand(action, {settings.name, files, snapshot->generation, {snapshot}});
  if (outcome.ok()) return {};
  return Error{"check failed: " + action.Label() + " " + outcome.message};
}

Result<void> RehearseIn(const std::filesystem::path& scratch, const Settings& settings,
                        const SnapshotPtr& snapshot) {
  folder::Folder folder({.path = scratch, .sync = false});
  const ContentPtr& content = snapshot->Get<Contents>()->by_output.at(settings.name);
  const auto staged = folder.Stage(content->files, /*whole=*/true);
  return staged.ok() ? RunCheck(settings, snapshot, staged->value_or(scratch)) : staged.error();
}

Result<void> RehearseOne(const Settings& settings, const SnapshotPtr& snapshot) {
  if (!settings.folder) return RunCheck(settings, snapshot, {});
  std::error_code error;
  std::string scratch = std::filesystem::temp_directory_path(error) / "hotconf-check-XXXXXX";
  if (error || mkdtemp(scratch.data()) == nullptr) {
    return Error::FromErrno("cannot make a temporary folder", error ? error.value() : errno);
  }
  Result<void> result = RehearseIn(scratch, settings, snapshot);
  std::filesystem::remove_all(scratch, error);
  return result;
}

}  // namespace

std::vector<Compiler> Plan::compilers() const { return {MakeCompiler(outputs_)}; }

Duration Plan::proving_time() const {
  Duration longest{};
  for (const SettingsPtr& output : outputs_) {
    Duration time = output->check ? output->check->action.timeout : Duration::zero();
    if (output->verify) time += output->verify->timeout + output->verify->hold;
    longest = std::max(longest, time);
  }
  return longest;
}

Errors Plan::Rehearse(const SnapshotPtr& snapshot) const {
  Errors errors;
  for (const SettingsPtr& settings : outputs_) {
    if (!settings->check) continue;
    const Result<void> result = RehearseOne(*settings, snapshot);
    if (!result.ok()) errors.push_back(result.error().In("output " + settings->name));
  }
  return errors;
}

Result<std::unique_ptr<Role>> Plan::Start(const Host& host) const {
  return std::make_unique<OutputsRole>(host, *this);
}

Feature MakeFeature() {
  return {.section = "outputs", .read = [](const Reader& section, const PlanContext& context) {
            return std::make_unique<Plan>(ReadSettings(section, context));
          }};
}

}  // namespace hotconf::outputs
