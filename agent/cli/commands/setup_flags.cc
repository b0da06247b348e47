#include "agent/cli/commands/setup_flags.h"

#include "base/core/text.h"

namespace hotconf {

std::vector<Flag> SetupFlags() {
  return {{.names = "PATH",
           .help = "A YAML or JSON file, or a folder with a file for each entry; later ones win",
           .repeated = true},
          {"-c,--config", "FILE", "The agent file, which names the sources and roles"},
          {"--schema", "SCHEMA", "A schema file or builtin:yunikorn, in place of the agent file's"},
          {"--allow-empty", "", "Accept it when a PATH, or a file in it, becomes empty"}};
}

Result<void> CheckSetupFlags(const Arguments& arguments) {
  if (arguments.Has("--config") && arguments.Has("--allow-empty")) {
    return Error{"--allow-empty goes with PATHs; in an agent file, give a source `allowEmpty`"};
  }
  if (arguments.Has("--config") != arguments.Has("PATH")) return {};
  return Error{"give either an agent file with -c, or one or more PATHs; see --help"};
}

AgentFile LoadSetup(const Arguments& arguments, const std::vector<Feature>& features,
                    Errors& errors, const child::Options& child) {
  AgentFile file = arguments.Has("--config")
                       ? LoadAgentFile(arguments.Text("--config"), features, errors, child)
                       : AgentFileWith(SourcesAt(arguments.All("PATH")));
  ApplySetupFlags(arguments, file, errors);
  return file;
}

void ApplySetupFlags(const Arguments& arguments, AgentFile& file, Errors& errors) {
  if (arguments.Has("--schema")) file.schema = LoadSchema(arguments.Text("--schema"), "", errors);
  if (!arguments.Has("PATH")) return;
  for (SourceSpec& source : file.engine.sources) {
    source.from_flags = true;
    source.allow_empty = arguments.Has("--allow-empty");
  }
}

Flag ObjectsFlag() {
  return {.names = "--objects",
          .value_name = "FILE",
          .help = "Manifests that supply the configMap and secret sources; - is stdin",
          .repeated = true};
}

Flag NodeLabelsFlag() {
  return {"--node-labels", "K=V,...",
          "The labels of a Node: only the sources whose `when` matches them apply"};
}

Result<std::optional<Labels>> ReadNodeLabels(const Arguments& arguments) {
  if (!arguments.Has("--node-labels")) return std::nullopt;
  Labels labels;
  const std::string text = arguments.Text("--node-labels");
  for (const std::string_view pair : Split(text, ',')) {
    if (Trim(pair).empty()) continue;
    const std::vector<std::string_view> sides = Split(pair, '=');
    if (sides.size() != 2) return Error{"--node-labels takes KEY=VALUE,KEY=VALUE"};
    labels[std::string(Trim(sides[0]))] = Trim(sides[1]);
  }
  return labels;
}

void KeepSourcesFor(const std::optional<Labels>& node, std::vector<SourceSpec>& sources) {
  if (!node) return;
  std::erase_if(sources, [&node](const SourceSpec& source) {
    return source.when && !source.when->Matches(*node);
  });
}

}  // namespace hotconf
