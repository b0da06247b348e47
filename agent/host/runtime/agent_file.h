// The agent file, read and checked. docs/agent-file.md is its reference.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/engine/settings/engine_settings.h"
#include "agent/role/role.h"
#include "base/http_server/options.h"

namespace hotconf {

using RolePlans = std::map<std::string, std::shared_ptr<const RolePlan>>;  // By section.

// The engine's rules depend on the roles that run: see RulesFor().
struct AgentFile : EngineSettings {
  std::string kubernetes_text;  // The `kubernetes` section, for showing a change to it.
  http::ServerOptions admin;
  bool admin_named = false;  // Otherwise admin.listen is unset, and the default socket is meant.
  std::optional<http::ServerOptions> metrics;
  RolePlans roles;
  // Reads the sections of `roles` again, as they were, with the files that they name as they are
  // now.
  std::function<RolePlans(Errors&)> reread_roles;
  std::string content;  // All of it in canonical form, to tell whether it has changed.

  RulesPtr RulesFor(const RolePlans& plans) const;
};

// Only as a document. Blocks.
Result<Node> ParseAgentFile(const std::filesystem::path& path);

// Each of these reports all the mistakes that it finds; the result is then of no use. They read
// local files, and block.
AgentFile LoadAgentFile(const std::filesystem::path& path, const std::vector<Feature>& features,
                        Errors& errors, const child::Options& child = {});
AgentFile ReadAgentFile(const Node& document, const std::filesystem::path& base,
                        const std::vector<Feature>& features, Errors& errors,
                        const std::filesystem::path& path = {}, const child::Options& child = {});

// As if from a file that had only these sources.
AgentFile AgentFileWith(std::vector<SourceSpec> sources);

// Refuses what is not a Unix socket or a loopback address: the admin API has no authentication.
Result<http::Address> ParseAdminAddress(std::string_view text, const std::filesystem::path& base);

}  // namespace hotconf
