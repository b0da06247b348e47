#include "agent/roles/outputs/role/content.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "agent/roles/outputs/role/expand.h"
#include "base/core/hash.h"
#include "base/core/text.h"
#include "config/fault.h"

namespace hotconf::outputs {
namespace {

void AddFile(Digest& digest, const folder::File& file, const std::string& hash) {
  digest.Add(file.name).Add(hash).Add(std::to_string(file.mode));
}

class ContentBuilder {
 public:
  ContentBuilder(const Settings& settings, const Snapshot& draft, const Limits& limits,
                 Findings& findings)
      : settings_(settings), draft_(draft), limits_(limits), findings_(findings) {
    std::ranges::copy_if(draft.values, std::back_inserter(picked_),
                         [&](const ValuePtr& value) { return settings.selection.Picks(*value); });
  }

  Content Build() {
    WarnOfOverridden();
    if (!settings_.folder) return WithoutFiles();
    for (const RenderedFile& file : settings_.rendered) Render(file);
    for (const ValuePtr& value : picked_) {
      if (settings_.rendered.empty() || MatchesAnyGlob(settings_.copy, value->key)) Copy(*value);
    }
    Content content;
    Digest digest;
    for (auto& [name, planned] : planned_) {
      RefuseClashes(name, planned);
      AddFile(digest, planned.file, planned.hash);
      content.files.push_back(std::move(planned.file));
    }
    content.digest = digest.Finish();
    return content;
  }

 private:
  struct Planned {
    folder::File file;
    std::string hash;
    const Value* value = nullptr;  // Null for a rendered file.
  };

  Content WithoutFiles() const {
    Digest digest;
    for (const ValuePtr& value : picked_) digest.Add(value->key).Add(value->hash);
    return {.digest = digest.Finish()};
  }

  // A key has one value, so the output loses it to a source that it does not take.
  void WarnOfOverridden() {
    const Selection& selection = settings_.selection;
    if (selection.sources.empty()) return;
    const auto wanted = [&](const EntryPtr& entry) { return selection.AllowsSource(*entry); };
    for (const ValuePtr& value : draft_.values) {
      if (!std::ranges::any_of(value->overridden, wanted) || selection.Sees(*value) ||
          !selection.AllowsKey(value->key)) {
        continue;
      }
      findings_.warnings.push_back(FaultIn(
          *value, fmt::format("overrides an entry of output {}, which so goes without it; add this "
                              "source to the output, or keep the two apart with keyTemplate",
                              settings_.name)));
    }
  }

  void Copy(const Value& value) {
    Planned planned{{value.key, value.bytes, ModeFor(value.secret)}, value.hash, &value};
    if (const Result<void> name = folder::CheckName(value.key); !name.ok()) {
      return Refuse(value.key, planned, name.error().message);
    }
    for (const auto& [glob, why] : settings_.refusals) {
      if (MatchesGlob(glob, value.key)) return Refuse(value.key, planned, why);
    }
    if (settings_.expand_env) {
      Result<std::string> text = ExpandEnvironment(value);
      if (!text.ok()) return Refuse(value.key, planned, text.error().message);
      planned.hash = Sha256(*text);
      planned.file.bytes = MakeBytes(*std::move(text));
    }
    Plan(std::move(planned));
  }

  void Render(const RenderedFile& file) {
    render::Template::Filled filled;
    if (const auto* format = std::get_if<render::Format>(&file.recipe)) {
      filled = {render::RenderAll(picked_, *format, findings_.errors),
                std::ranges::any_of(picked_, [](const ValuePtr& value) { return value->secret; })};
    } else {
      filled = Fill(file);
    }
    std::string hash = Sha256(filled.text);
    const mode_t mode = file.mode.value_or(ModeFor(filled.secret));
    Plan({{file.name, MakeBytes(std::move(filled.text)), mode}, std::move(hash)});
  }

  render::Template::Filled Fill(const RenderedFile& file) {
    std::vector<ValuePtr> seen;
    std::ranges::copy_if(draft_.values, std::back_inserter(seen),
                         [&](const ValuePtr& value) { return settings_.selection.Sees(*value); });
    auto filled = std::get<render::Template>(file.recipe).Fill(seen, limits_);
    if (filled.ok()) return *std::move(filled);
    findings_.errors.push_back(filled.error().In(file.template_path.native()));
    return {};
  }

  void Plan(Planned planned) {
    const std::string name = planned.file.name;
    if (planned_.contains(name)) return Refuse(name, planned, "a rendered file has that name");
    planned_.emplace(name, std::move(planned));
  }

  void RefuseClashes(const std::string& name, const Planned& planned) {
    for (const std::string_view above : folder::FoldersOf(name)) {
      const auto file = planned_.find(above);
      if (file == planned_.end()) continue;
      if (planned.value != nullptr) return Refuse(name, planned, Quote(above) + " is a file too");
      return Refuse(file->first, file->second, "it is a folder of " + Quote(name) + " too");
    }
    const auto top = [](std::string_view path) { return path.substr(0, path.find('/')); };
    for (const std::string& other : settings_.others_folders) {
      if (top(other) != top(name)) continue;
      return Refuse(name, planned, Quote(other) + " is the folder of another output");
    }
  }

  void Refuse(const std::string& name, const Planned& planned, const std::string& why) {
    std::string message = fmt::format("cannot be a file of output {}: {}", settings_.name, why);
    findings_.errors.push_back(planned.value != nullptr
                                   ? FaultIn(*planned.value, std::move(message))
                                   : Error{.message = std::move(message), .key = name});
  }

  mode_t ModeFor(bool secret) const { return secret ? settings_.secret_mode : settings_.mode; }

  const Settings& settings_;
  const Snapshot& draft_;
  const Limits& limits_;
  Findings& findings_;
  std::vector<ValuePtr> picked_;
  std::map<std::string, Planned, std::less<>> planned_;
};

}  // namespace

Content Content::Of(folder::Files files) {
  Digest digest;
  for (const folder::File& file : files) AddFile(digest, file, Sha256(*file.bytes));
  return {std::move(files), digest.Finish()};
}

Compiler MakeCompiler(std::vector<SettingsPtr> outputs) {
  const bool has_template = std::ranges::any_of(outputs, [](const SettingsPtr& output) {
    return std::ranges::any_of(output->rendered, [](const RenderedFile& file) {
      return std::holds_alternative<render::Template>(file.recipe);
    });
  });
  auto compile = [all = std::move(outputs)](const Snapshot& draft, const Limits& limits,
                                            Findings& findings) {
    auto contents = std::make_shared<Contents>();
    for (const SettingsPtr& settings : all) {
      contents->by_output[settings->name] = std::make_shared<const Content>(
          ContentBuilder(*settings, draft, limits, findings).Build());
    }
    return contents;
  };
  return {.name = "outputs", .compile = std::move(compile), .quick = !has_template};
}

}  // namespace hotconf::outputs
