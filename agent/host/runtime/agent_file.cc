#include "agent/host/runtime/agent_file.h"

#include <algorithm>

#include "base/core/files.h"

namespace hotconf {
namespace {

// As a compiler, so that the warnings show wherever a verdict's do.
Compiler ScheduleAdvice(const std::vector<SourceSpec>& sources, const RolePlans& plans) {
  Duration proving_time{};
  for (const auto& [section, plan] : plans)
    proving_time = std::max(proving_time, plan->proving_time());
  Errors advice;
  for (const SourceSpec& source : sources) {
    if (!source.rollout) continue;
    for (const Error& warning : rollout::HastyWaves(*source.rollout, proving_time)) {
      advice.push_back(warning.In(source.name()));
    }
  }
  return {.name = "rollouts",
          .compile =
              [advice](const Snapshot&, const Limits&, Findings& found) {
                found.warnings = advice;
                return nullptr;
              },
          .quick = true};
}

AgentFile AgentFileOf(EngineSettings settings) {
  AgentFile file{std::move(settings)};
  file.admin = {.name = "admin", .security = http::Security::kPlain, .own_thread = false};
  return file;
}

void ReadListeners(const Reader& root, const std::filesystem::path& base, AgentFile& file) {
  if (const Reader admin = root["admin"]; admin.present()) {
    admin.Only({"listen", "limits"});
    const Reader listen = admin.Required("listen");
    file.admin = http::ReadServerOptions(admin, base, file.admin);
    file.admin_named = true;
    // What is no address at all has just been reported.
    if (http::Address::Parse(listen.Text(), base).ok()) {
      const Result<http::Address> address = ParseAdminAddress(listen.Text(), base);
      if (!address.ok()) listen.Fail(address.error().message);
    }
  }
  if (const Reader metrics = root["metrics"]; metrics.present()) {
    metrics.Only({"listen", "tls", "limits"});
    metrics.Required("listen");
    file.metrics = http::ReadServerOptions(
        metrics, base,
        {.name = "metrics", .security = http::Security::kOptionalTls, .own_thread = false});
  }
}

PlanContext ContextOf(const AgentFile& file, const std::filesystem::path& base,
                      const std::filesystem::path& path, const child::Options& child) {
  PlanContext context{.base = base,
                      .file = path,
                      .limits = file.limits,
                      .has_kubernetes = file.kubernetes.has_value(),
                      .has_state_dir = !file.state_dir.empty(),
                      .child = child};
  for (const SourceSpec& source : file.engine.sources) {
    const FileOptions local = source.local() != nullptr ? *source.local() : FileOptions();
    context.sources.push_back({source.name(), local.path, source.Describe(), source.isolate,
                               source.allow_empty,
                               source.rollout ? source.rollout->waves.size() : 0, local.raw,
                               local.watch_only, source.location->served()});
  }
  return context;
}

RolePlans ReadRoles(const Reader& root, const PlanContext& context,
                    const std::vector<Feature>& features) {
  RolePlans plans;
  for (const Feature& feature : features) {
    const bool stated = !feature.section.empty() && root.node().Find(feature.section) != nullptr;
    if (!stated && !(feature.sets_variables && context.child.variables)) continue;
    const Reader section = root[feature.section];
    if (section.present() || !stated) {
      plans[feature.section] = feature.read(section, context);
    } else {
      section.Fail("is empty; fill it in, or remove it to turn this role off");
    }
  }
  return plans;
}

}  // namespace

RulesPtr AgentFile::RulesFor(const RolePlans& plans) const {
  auto rules = std::make_shared<Rules>(Rules{.schema = schema, .limits = limits});
  for (const auto& [section, plan] : plans) {
    for (Compiler& compiler : plan->compilers()) {
      // Two roles may both want one entry compiled.
      if (std::ranges::count(rules->compilers, compiler.name, &Compiler::name) == 0) {
        rules->compilers.push_back(std::move(compiler));
      }
    }
  }
  rules->compilers.push_back(ScheduleAdvice(engine.sources, plans));
  return rules;
}

Result<Node> ParseAgentFile(const std::filesystem::path& path) {
  const Result<std::string> text = ReadFile(path, Limits{}.entry_bytes);
  Result<Node> document = text.ok() ? ParseDocument(*text) : text.error();
  if (!document.ok()) return document.error().In(path.native());
  return document;
}

AgentFile LoadAgentFile(const std::filesystem::path& path, const std::vector<Feature>& features,
                        Errors& errors, const child::Options& child) {
  const Result<Node> document = ParseAgentFile(path);
  if (!document.ok()) {
    errors.push_back(document.error());
    return {};
  }
  Errors found;
  const std::filesystem::path whole = std::filesystem::absolute(path);
  AgentFile file = ReadAgentFile(*document, whole.parent_path(), features, found,
                                 whole.lexically_normal(), child);
  std::ranges::stable_sort(found, {}, [](const Error& e) { return std::tie(e.source, e.line); });
  for (const Error& error : found) errors.push_back(error.In(path.native()));
  return file;
}

AgentFile ReadAgentFile(const Node& document, const std::filesystem::path& base,
                        const std::vector<Feature>& features, Errors& errors,
                        const std::filesystem::path& path, const child::Options& child) {
  const Reader root(document, errors);
  if (!document.is_map()) {
    root.Fail("an agent file is a mapping, with at least `sources`");
    return {};
  }
  std::vector<std::string_view> keys = {"version",    "schema",  "stateDir", "persistSecrets",
                                        "release",    "sources", "limits",   "admin",
                                        "kubernetes", "metrics", "rollouts"};
  for (const Feature& feature : features) {
    if (!feature.section.empty()) keys.emplace_back(feature.section);
  }
  root.Only(keys);

  AgentFile file = AgentFileOf(
      ReadEngineSettings(root, ReadSources(root.Required("sources"), base), base, errors));
  file.content = ToJsonText(document);
  if (file.kubernetes) {
    const Reader section = root["kubernetes"];
    file.kubernetes_text = section.present() ? ToJsonText(section.node()) : "{}";
  }
  ReadListeners(root, base, file);
  PlanContext context = ContextOf(file, base, path, child);
  for (const Node& section : document.children) context.sections.insert(section.name);
  file.roles = ReadRoles(root, context, features);
  std::vector<Feature> with_files;
  for (const Feature& feature : features) {
    const auto plan = file.roles.find(feature.section);
    if (plan != file.roles.end() && plan->second && !plan->second->files().empty())
      with_files.push_back(feature);
  }
  if (with_files.empty()) return file;
  file.reread_roles = [document, context, with_files](Errors& found) {
    return ReadRoles(Reader(document, found), context, with_files);
  };
  return file;
}

AgentFile AgentFileWith(std::vector<SourceSpec> sources) {
  return AgentFileOf({.engine = {.sources = std::move(sources)}});
}

Result<http::Address> ParseAdminAddress(std::string_view text, const std::filesystem::path& base) {
  Result<http::Address> address = http::Address::Parse(text, base);
  if (address.ok() && !address->is_unix() && !address->is_loopback()) {
    return Error{
        "must be unix:PATH or a loopback HOST:PORT, since the admin API has no "
        "authentication; use `metrics` for probes and scrapes"};
  }
  return address;
}

}  // namespace hotconf
