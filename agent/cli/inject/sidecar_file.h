// The sidecar's agent file, which has passed the reader that the sidecar will use. Pure.
#pragma once

#include <string>
#include <vector>

#include "agent/cli/inject/plan.h"
#include "agent/host/runtime/agent_file.h"

namespace hotconf::inject {

inline constexpr const char* kAgentFile = "agent.yaml";

struct SidecarFile {
  std::string text;
  AgentFile read;
};

// `lease` is for a rollout. Errors have the annotation at fault as their key.
SidecarFile MakeSidecarFile(const Plan& plan, const std::string& lease,
                            const std::vector<Feature>& features, Errors& errors);

}  // namespace hotconf::inject
