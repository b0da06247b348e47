#include "agent/cli/commands/setup_flags.h"

namespace hotconf {

std::vector<Flag> SetupFlags() {
  return {
      {.names = "PATH",
       .help = "A YAML or JSON file, or a folder with a file for each entry; later ones win",
       .repeated = true},
      {"-c,--config", "FILE", "The agent file, which names the sources and roles"},
      {"--schema", "SCHEMA", "A schema file or builtin:yunikorn, in place of the agent file's"}};
}

Result<void> CheckSetupFlags(const Arguments& arguments) {
  if (arguments.Has("--config") != arguments.Has("PATH")) return {};
  return Error{"give either an agent file with -c, or one or more PATHs; see --help"};
}

AgentFile LoadSetup(const Arguments& arguments, const std::vector<Feature>& features,
                    Errors& errors) {
  AgentFile file = arguments.Has("--config")
                       ? LoadAgentFile(arguments.Text("--config"), features, errors)
                       : AgentFileWith(SourcesAt(arguments.All("PATH")));
  if (arguments.Has("--schema")) file.schema = LoadSchema(arguments.Text("--schema"), "", errors);
  return file;
}

}  // namespace hotconf
