// The part of the agent file that sets up the engine. The library takes the same settings.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "agent/engine/reload/engine.h"
#include "base/document/reader.h"
#include "base/kube/options.h"
#include "base/kube/rights.h"

namespace hotconf {

struct EngineSettings {
  Schema schema;
  Limits limits;
  EngineConfig engine;  // Without its rules, which are the caller's to make of the two above.
  std::filesystem::path state_dir;
  // Nothing if no API server is contacted.
  std::optional<kube::ClientOptions> kubernetes;
};

// Reads `version`, `schema`, `limits`, `stateDir`, `persistSecrets`, `release`, `rollouts` and
// `kubernetes` from `root`, whose errors are `errors`. Refusing other keys is for the caller. Reads
// the schema's file, and blocks.
EngineSettings ReadEngineSettings(const Reader& root, std::vector<SourceSpec> sources,
                                  const std::filesystem::path& base, Errors& errors);

// Those of an engine with these settings, which must have `kubernetes`.
void AddEngineRights(const EngineSettings& settings, kube::Rights& rights);

// kubernetes.nodeName, else $NODE_NAME, else empty.
std::string NodeName(const EngineSettings& settings);
// Fails if a source needs that name and there is none.
Result<void> CheckNodeName(const EngineSettings& settings);

}  // namespace hotconf
