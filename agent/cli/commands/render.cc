#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <iterator>

#include "agent/cli/commands/commands.h"
#include "agent/cli/commands/setup_flags.h"
#include "agent/cli/gather/gather.h"

namespace hotconf {
namespace {

constexpr const char* kRenderDetails = R"(Examples:
  hotconf render -c agent.yaml
  hotconf render -c agent.yaml --diff
  hotconf render -c agent.yaml --out /tmp/files

Reads the sources and templates once. Nothing is delivered, and no program is checked or told.
What not everyone may read is printed as <redacted>, and so is each line that --diff would take
out of a file that may hold a secret. Only --out has the files whole: in DIR if one output has
files, and otherwise in DIR/NAME for each.

Exits 0, or 1 if the configuration is invalid or --diff finds a difference.)";

using FilePreviews = std::vector<std::unique_ptr<FilePreview>>;

// None after an error.
FilePreviews PreviewsOf(const AgentFile& file, const Arguments& arguments, Loans& loans,
                        Errors& errors) {
  const RulesPtr rules = file.RulesFor(file.roles);
  std::vector<SourceContent> contents =
      Gather(file, rules, arguments.All("--objects"), loans, errors);
  const Verdict verdict = Judge(rules, contents, nullptr);
  errors.insert(errors.end(), verdict.errors.begin(), verdict.errors.end());
  // What a running agent has in place of an isolated object is not known here.
  errors.insert(errors.end(), verdict.isolated.begin(), verdict.isolated.end());
  PrintWarnings(verdict.warnings);
  FilePreviews previews;
  if (!errors.empty()) return previews;
  for (const auto& [section, plan] : file.roles) {
    std::ranges::move(plan->Previews(verdict.snapshot), std::back_inserter(previews));
  }
  if (previews.empty()) {
    errors.push_back(Error{"has no output with a `directory`"}.In(arguments.Text("--config")));
  }
  return previews;
}

// What an agent with this file reads or writes.
std::vector<std::filesystem::path> PathsInUse(const FilePreviews& previews, const AgentFile& file,
                                              const Arguments& arguments) {
  std::vector<std::filesystem::path> paths = {
      std::filesystem::absolute(arguments.Text("--config"))};
  for (const SourceSpec& source : file.engine.sources) {
    if (source.local() != nullptr) paths.push_back(std::filesystem::absolute(source.local()->path));
  }
  for (const auto& [section, plan] : file.roles) {
    for (const auto& [path, hash] : plan->files()) paths.push_back(std::filesystem::absolute(path));
  }
  for (const auto& preview : previews) paths.push_back(preview->directory());
  return paths;
}

Result<void> WriteOut(const FilePreviews& previews, const AgentFile& file,
                      const Arguments& arguments) {
  const std::filesystem::path out = std::filesystem::absolute(arguments.Text("--out"));
  const std::vector<std::filesystem::path> in_use = PathsInUse(previews, file, arguments);
  for (const auto& preview : previews) {
    // As a path from the root, it has no ".." left to lead out of the folder.
    const std::filesystem::path name =
        std::filesystem::path("/" + preview->name()).lexically_normal().relative_path();
    Result<void> written = preview->WriteTo(previews.size() == 1 ? out : out / name, in_use);
    if (!written.ok()) return written;
  }
  return {};
}

ExitCode PrintDiffs(const FilePreviews& previews) {
  ExitCode code = ExitCode::kOk;
  for (const auto& preview : previews) {
    const Result<std::string> diff = preview->Diff();
    if (!diff.ok()) return Fail(diff.error());
    fmt::print("{}", *diff);
    if (!diff->empty()) code = ExitCode::kFailed;
  }
  return code;
}

ExitCode RenderOutputs(const Arguments& arguments, const std::vector<Feature>& features) {
  const Result<std::optional<Labels>> node = ReadNodeLabels(arguments);
  if (!node.ok()) return Fail(node.error(), ExitCode::kUsage);
  if (arguments.Has("--out") && arguments.Text("--out").empty()) {
    return Fail(Error{"--out needs a folder"}, ExitCode::kUsage);
  }
  Errors errors;
  AgentFile file = LoadSetup(arguments, features, errors);
  if (!errors.empty()) return Fail(errors);
  const auto conditional = [](const SourceSpec& source) { return source.when.has_value(); };
  if (!*node && std::ranges::any_of(file.engine.sources, conditional)) {
    return Fail(Error{"a source has `when`, so the files depend on the node; give --node-labels"},
                ExitCode::kUsage);
  }
  KeepSourcesFor(*node, file.engine.sources);
  Loans loans;
  const FilePreviews previews = PreviewsOf(file, arguments, loans, errors);
  if (!errors.empty()) return Fail(errors);
  if (arguments.Has("--out")) {
    const Result<void> written = WriteOut(previews, file, arguments);
    if (!written.ok()) return Fail(written.error());
    loans.Keep();
  }
  if (arguments.Has("--diff")) return PrintDiffs(previews);
  if (!arguments.Has("--out")) {
    for (const auto& preview : previews) fmt::print("{}", preview->Listing());
  }
  return ExitCode::kOk;
}

}  // namespace

Command RenderCommand(const std::vector<Feature>& features) {
  return {
      "render",
      "Show the files that the outputs would hold, without delivering them",
      kRenderDetails,
      {{.names = "-c,--config", .value_name = "FILE", .help = "The agent file", .required = true},
       {"--out", "DIR", "Write the files there, secrets included"},
       {"--diff", "", "Compare them with the files in place"},
       ObjectsFlag(),
       NodeLabelsFlag()},
      [&features](const Arguments& arguments) { return RenderOutputs(arguments, features); }};
}

}  // namespace hotconf
