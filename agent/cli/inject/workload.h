// Adds the sidecar to one workload, and makes the objects that go with it. Pure.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/cli/inject/accounts.h"
#include "agent/cli/inject/nodes.h"
#include "agent/role/role.h"

namespace hotconf::inject {

// On each object that goes with a workload. Its value is that of Injected::owners.
inline constexpr std::string_view kOwnerAnnotation = "hotconf/injected-for";

struct Options {
  std::string image;
  std::string ns;  // Of the objects that state none. May be empty.
  const std::vector<Feature>& features;
};

struct Injected {
  Node workload;
  std::vector<Node> companions;
  std::vector<std::string> owners;  // What its companions are known by, or were in an earlier run.
};

// Where the pod template is in `object`. Nothing unless it is a workload.
std::optional<Path> TemplatePath(const Node& object);

// Takes an earlier run's sidecar out, and adds the one that the annotations now ask for, if any. Of
// use only if it adds no error.
Injected InjectInto(const Node& workload, const Options& options, Accounts& accounts,
                    Findings& found);

}  // namespace hotconf::inject
