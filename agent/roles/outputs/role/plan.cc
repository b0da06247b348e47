#include "agent/roles/outputs/role/plan.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "agent/roles/action/action_runner.h"
#include "agent/roles/action/rollout.h"
#include "agent/roles/outputs/folder/folder.h"
#include "agent/roles/outputs/role/catalog.h"
#include "agent/roles/outputs/role/content.h"
#include "agent/roles/outputs/role/folder_preview.h"
#include "agent/roles/outputs/role/outputs_role.h"
#include "agent/roles/outputs/role/quotable.h"
#include "base/core/hash.h"

namespace hotconf::outputs {
namespace {

Result<void> RunCheck(const Settings& settings, const Catalog& catalog, uint64_t generation,
                      const std::filesystem::path& files) {
  const action::Action& check = settings.check.value().action;
  const auto secrets = [&] { return QuotableSecrets(settings, catalog, {catalog.Newest()}); };
  const action::Outcome outcome =
      action::RunCommand(check, {settings.name, files, generation, secrets});
  if (outcome.ok()) return {};
  return Error{"check failed: " + check.Label() + " " + outcome.message};
}

Result<void> RehearseOne(const Settings& settings, const SnapshotPtr& snapshot) {
  Catalog catalog(RandomHex(32));
  const ContentPtr& wanted = snapshot->Get<Contents>()->by_output.at(settings.name).wanted;
  const ContentPtr content = catalog.Find(catalog.AddOffered(wanted, snapshot, false))->content;
  if (!settings.folder) return RunCheck(settings, catalog, snapshot->generation, {});
  std::error_code error;
  std::string scratch = std::filesystem::temp_directory_path(error) / "hotconf-check-XXXXXX";
  if (error || mkdtemp(scratch.data()) == nullptr) {
    return Error::FromErrno("cannot make a temporary folder", error ? error.value() : errno);
  }
  folder::Folder folder({.path = scratch, .sync = false});
  const auto staged = folder.Stage({content, &content->files}, {.whole = true});
  Result<void> result =
      staged.ok() ? RunCheck(settings, catalog, snapshot->generation, staged->set.value_or(scratch))
                  : staged.error();
  std::filesystem::remove_all(scratch, error);
  return result;
}

}  // namespace

std::vector<Compiler> Plan::compilers() const { return {MakeCompiler(outputs_)}; }

Duration Plan::proving_time() const {
  Duration longest{};
  for (const SettingsPtr& output : outputs_) longest = std::max(longest, output->proving_time());
  return longest;
}

std::map<std::filesystem::path, std::string> Plan::files() const {
  std::map<std::filesystem::path, std::string> templates;
  for (const SettingsPtr& output : outputs_) {
    for (const RenderedFile& file : output->rendered) {
      if (!file.template_path.empty()) templates[file.template_path] = file.template_hash;
    }
  }
  return templates;
}

void Plan::AddRights(kube::Rights& rights) const {
  for (const SettingsPtr& output : outputs_) {
    if (!output->restart) continue;
    const auto* rollout = std::get_if<action::RolloutAction>(&output->restart->action.what);
    if (rollout != nullptr) action::Rollout::AddRights(*rollout, rights);
  }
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

std::vector<std::unique_ptr<FilePreview>> Plan::Previews(const SnapshotPtr& snapshot) const {
  std::vector<std::unique_ptr<FilePreview>> previews;
  for (const SettingsPtr& settings : outputs_) {
    if (settings->folder) previews.push_back(std::make_unique<FolderPreview>(settings, snapshot));
  }
  return previews;
}

Result<std::unique_ptr<Role>> Plan::Start(const Host& host) const {
  Result<LoadedRecords> loaded =
      host.state_dir.empty() ? LoadedRecords{} : LoadRecords(OutputsRole::RecordPath(host));
  if (!loaded.ok()) return loaded.error();
  return std::make_unique<OutputsRole>(host, *this, *std::move(loaded));
}

Feature MakeFeature() {
  return {.section = "outputs",
          .read =
              [](const Reader& section, const PlanContext& context) {
                return std::make_unique<Plan>(ReadSettings(section, context));
              },
          .sets_variables = true};
}

}  // namespace hotconf::outputs
