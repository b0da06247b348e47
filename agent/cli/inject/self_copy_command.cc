#include <filesystem>

#include "agent/cli/inject/commands.h"

namespace hotconf::inject {
namespace {

constexpr const char* kSelfCopyDetails =
    R"(hotconf's image has no shell and no cp. With this, an init container puts hotconf in a volume, and
a container of any image can run DIR/bin/hotconf. `hotconf inject` uses it.)";

// The errors of std::filesystem name the file, and end the command as any exception does.
ExitCode CopySelf(const Arguments& arguments) {
  namespace fs = std::filesystem;
  constexpr auto kOptions = fs::copy_options::recursive | fs::copy_options::overwrite_existing;
  const fs::path to = arguments.Text("DIR");
  // In a bundle this is the loader, lib/hotconf/hotconf.
  fs::path program = fs::read_symlink("/proc/self/exe");
  const fs::path libraries = program.parent_path();
  if (fs::exists(libraries / "hotconf.bin")) {
    fs::create_directories(to / "lib");
    fs::copy(libraries, to / "lib/hotconf", kOptions);
    program = libraries / "../../bin/hotconf";
  } else {
    PrintWarnings(
        {{"this hotconf is not a bundle, so the copy runs only where its libraries are "
          "installed"}});
  }
  fs::create_directories(to / "bin");
  fs::copy(program, to / "bin/hotconf", kOptions);
  return ExitCode::kOk;
}

}  // namespace

Command SelfCopyCommand() {
  return {"self-copy",
          "Copy hotconf and its libraries into a folder",
          kSelfCopyDetails,
          {{"DIR", "", "The folder", /*required=*/true}},
          CopySelf};
}

}  // namespace hotconf::inject
