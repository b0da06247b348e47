#include <fmt/core.h>

#include <algorithm>

#include "agent/cli/commands/commands.h"
#include "agent/cli/commands/setup_flags.h"
#include "agent/cli/commands/show.h"
#include "agent/cli/gather/gather.h"
#include "agent/engine/reload/emptiness.h"
#include "agent/engine/reload/node_views.h"
#include "agent/host/admin/reports.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf {
namespace {

constexpr const char* kCheckDetails = R"(Examples:
  hotconf check app.yaml --schema schema.yaml
  hotconf check new/ --against old/ --schema builtin:yunikorn
  helm template . | hotconf check -c agent.yaml --objects -

This is the verdict that the agent itself would give, with every error. With PATHs, the entries
of all roles are checked too. Without --objects, configMap and secret sources are read from the
cluster. With --objects, --against names the manifests as they were before. Without
--node-labels, what each kind of node would have under the sources' `when` is judged too.

Exits 0 if valid, 1 if not, and 3 if valid but a change from --against needs a restart.)";

struct CheckResult {
  SnapshotPtr snapshot;  // Null with errors.
  Findings findings;
  std::vector<SourceContent> contents;
  std::vector<Hold> holds;  // On any node.
};

RulesPtr RulesToCheckBy(const AgentFile& file, const Arguments& arguments,
                        const std::vector<Feature>& features) {
  Rules rules = *file.RulesFor(file.roles);
  if (!arguments.Has("PATH")) return std::make_shared<const Rules>(std::move(rules));
  for (const Feature& feature : features) {
    rules.compilers.insert(rules.compilers.end(), feature.compilers.begin(),
                           feature.compilers.end());
  }
  return std::make_shared<const Rules>(std::move(rules));
}

// Such a file is valid YAML, so it would seem to have been checked.
void WarnOfFlattenedRoleEntries(const AgentFile& file, const Rules& rules, Errors& warnings) {
  for (const SourceSpec& source : file.engine.sources) {
    if (source.kind != kFileKind) continue;
    const std::string name = source.local()->path.filename();
    if (std::ranges::none_of(rules.compilers, [&name](const Compiler& compiler) {
          return std::ranges::count(compiler.keys, name) > 0;
        })) {
      continue;
    }
    warnings.push_back(
        Error{"a file is flattened to keys; to check it as the entry " + name + ", name its folder"}
            .In(source.name()));
  }
}

// `errors` are those of reading the contents.
CheckResult JudgeContents(const RulesPtr& rules, std::vector<SourceContent> contents,
                          const Snapshot* running, Errors errors = {}) {
  CheckResult result{.contents = std::move(contents)};
  for (SourceContent& content : result.contents) content.last_good.reset();
  Verdict verdict = Judge(rules, result.contents, running);
  // An agent would go on without an isolated object, but a pipeline should stop at it.
  errors.insert(errors.end(), verdict.errors.begin(), verdict.errors.end());
  errors.insert(errors.end(), verdict.isolated.begin(), verdict.isolated.end());
  result.findings.warnings = std::move(verdict.warnings);
  if (errors.empty()) {
    result.snapshot = verdict.snapshot;
    result.holds = verdict.snapshot->holds;
  }
  result.findings.errors = std::move(errors);
  return result;
}

CheckResult JudgeOnce(const AgentFile& file, const RulesPtr& rules,
                      const std::vector<std::string>& manifests, const Snapshot* running,
                      Loans& loans) {
  Errors errors;
  std::vector<SourceContent> contents = Gather(file, rules, manifests, loans, errors);
  return JudgeContents(rules, std::move(contents), running, std::move(errors));
}

// A running agent would keep the last content of these. Paths are paired in their order.
Errors EmptiedSince(const std::vector<SourceContent>& before,
                    const std::vector<SourceContent>& after) {
  const auto local = [](const std::vector<SourceContent>& contents) {
    std::vector<const SourceContent*> found;
    for (const SourceContent& content : contents) {
      if (content.spec->local() != nullptr) found.push_back(&content);
    }
    return found;
  };
  const std::vector<const SourceContent*> olds = local(before);
  const std::vector<const SourceContent*> news = local(after);
  Errors emptied;
  for (size_t i = 0; i < std::min(olds.size(), news.size()); ++i) {
    if (olds[i]->parsed.empty() || news[i]->parsed.empty()) continue;
    const auto& [object, layer] = news[i]->parsed.front();
    KeepWhatWasEmptied(*news[i]->spec, *object, layer, olds[i]->parsed.front().layer, emptied);
  }
  return emptied;
}

void Rehearse(const AgentFile& file, CheckResult& result) {
  if (!result.snapshot) return;
  for (const auto& [section, plan] : file.roles) {
    for (const Error& error : plan->Rehearse(result.snapshot)) {
      result.findings.errors.push_back(error.In(section));
    }
  }
}

// Adds to `result` what is so only on nodes where `when` leaves sources out.
void JudgeOtherNodes(const AgentFile& file, const RulesPtr& rules, const Arguments& arguments,
                     const CheckResult& running, CheckResult& result) {
  const bool compare = arguments.Has("--against") && arguments.Has("--objects");
  Errors said = result.findings.errors;
  for (const NodeView& view : PartialViews(result.contents)) {
    const SnapshotPtr before =
        compare ? JudgeContents(rules, view.Of(running.contents), nullptr).snapshot : nullptr;
    CheckResult there = JudgeContents(rules, view.Of(result.contents), before.get());
    if (!there.snapshot) result.snapshot = nullptr;
    if (arguments.Has("--exec") && result.snapshot) Rehearse(file, there);
    for (const Error& error : there.findings.errors) {
      if (HasLike(said, error)) continue;
      said.push_back(error);
      result.findings.errors.push_back(view.Locate(error));
    }
    for (const Hold& hold : there.holds) {
      if (std::ranges::count(result.holds, hold.key, &Hold::key) == 0) result.holds.push_back(hold);
    }
  }
}

CheckResult JudgeRunning(AgentFile file, const RulesPtr& rules, const Arguments& arguments) {
  std::vector<std::string> manifests;
  if (arguments.Has("--objects")) {
    manifests = arguments.All("--against");
  } else {
    file.engine.sources = SourcesAt(arguments.All("--against"));
  }
  Loans loans;
  CheckResult running = JudgeOnce(file, rules, manifests, nullptr, loans);
  for (Error& error : running.findings.errors) error.message += " (in --against)";
  return running;
}

CheckResult Examine(const Arguments& arguments, const std::optional<Labels>& node,
                    const std::vector<Feature>& features) {
  CheckResult result;
  AgentFile file = LoadSetup(arguments, features, result.findings.errors);
  if (!result.findings.errors.empty()) return result;
  KeepSourcesFor(node, file.engine.sources);
  const RulesPtr rules = RulesToCheckBy(file, arguments, features);
  CheckResult running;
  if (arguments.Has("--against")) {
    running = JudgeRunning(file, rules, arguments);
    if (!running.snapshot) return running;
  }
  Loans loans;  // The checks may use them.
  result = JudgeOnce(file, rules, arguments.All("--objects"), running.snapshot.get(), loans);
  for (Error& error : EmptiedSince(running.contents, result.contents)) {
    result.findings.errors.push_back(std::move(error));
    result.snapshot = nullptr;
  }
  WarnOfFlattenedRoleEntries(file, *rules, result.findings.warnings);
  if (arguments.Has("--exec")) Rehearse(file, result);
  if (!node) JudgeOtherNodes(file, rules, arguments, running, result);
  return result;
}

ExitCode Check(const Arguments& arguments, const std::vector<Feature>& features) {
  if (Result<void> usage = CheckSetupFlags(arguments); !usage.ok()) {
    return Fail(usage.error(), ExitCode::kUsage);
  }
  if (arguments.Has("PATH") && (arguments.Has("--objects") || arguments.Has("--exec"))) {
    return Fail(Error{"--objects and --exec need an agent file; give it with -c"},
                ExitCode::kUsage);
  }
  const Result<std::optional<Labels>> node = ReadNodeLabels(arguments);
  if (!node.ok()) return Fail(node.error(), ExitCode::kUsage);
  const CheckResult result = Examine(arguments, *node, features);
  const SnapshotPtr snapshot = result.snapshot ? result.snapshot : std::make_shared<Snapshot>();
  Json report = {
      {"ok", result.findings.errors.empty()},
      {"values", admin::ValuesJson(*snapshot)},
      {"errors", ToJson(result.findings.errors)},
      {"warnings", ToJson(result.findings.warnings)},
      {"sources", Json::array()},
      {"pendingRestart", admin::HoldsJson(result.snapshot ? result.holds : snapshot->holds)}};
  if (result.snapshot) {
    report["digest"] = snapshot->digest;
    for (const SourceContent& content : result.contents) {
      const std::string digest = ContentDigest(content.last_good.value());
      report["sources"].push_back(
          {{"name", content.spec->name()}, {"digest", digest.empty() ? Json() : Json(digest)}});
    }
  }
  return ShowVerdict(
      report, arguments,
      fmt::format("valid: {}, {}", Counted(snapshot->values.size(), "key"), snapshot->digest));
}

}  // namespace

Command CheckCommand(const std::vector<Feature>& features) {
  std::vector<Flag> flags = SetupFlags();
  flags.insert(flags.end(),
               {{.names = "--against",
                 .value_name = "PATH",
                 .help = "The configuration taken as running, to find what needs a restart",
                 .repeated = true},
                ObjectsFlag(),
                NodeLabelsFlag(),
                {"--exec", "", "Also run each output's check command"},
                OutputFlag()});
  return {"check", "Say whether a configuration is valid, without running it", kCheckDetails,
          std::move(flags),
          [&features](const Arguments& arguments) { return Check(arguments, features); }};
}

}  // namespace hotconf
