#include <fmt/core.h>
#include <unistd.h>

#include "agent/cli/inject/commands.h"
#include "agent/cli/inject/inject.h"
#include "agent/cli/rbac/command.h"
#include "base/core/files.h"

namespace hotconf::inject {
namespace {

constexpr const char* kInjectDetails = R"(Example:
  hotconf inject -f app.yaml --image registry.example/hotconf:0.1.0 | kubectl apply -f -

Annotations on a pod template:
  hotconf/live-volumes   "config,certs": the ConfigMap and Secret volumes that the sidecar fills
  hotconf/notify         a URL, or signal:HUP:nginx
  hotconf/check, hotconf/verify, hotconf/rollout      as in the agent file, in YAML
  hotconf/container, hotconf/port, hotconf/resources  seldom needed

Other documents come out as they went in. Run on its own output, it brings the sidecar up to date.
It contacts nothing. Exits 0, or 1 with nothing on standard output.)";

ExitCode PrintInjected(const Arguments& arguments, const std::vector<Feature>& features) {
  const std::string image = arguments.Text("--image");
  if (image.empty() || image.find_first_of(" \t\r\n") != std::string::npos) {
    return Fail(Error{"must name an image"}.In("--image"), ExitCode::kUsage);
  }
  const Result<std::string> ns = rbac::ReadNamespaceFlag(arguments);
  if (!ns.ok()) return Fail(ns.error(), ExitCode::kUsage);
  const std::string file = arguments.Text("--filename", "-");
  const std::string source = file == "-" ? "standard input" : file;
  const size_t most = Limits{}.entry_bytes;
  const Result<std::string> manifests =
      file == "-" ? ReadAll(STDIN_FILENO, most) : ReadFile(file, most);
  if (!manifests.ok()) return Fail(manifests.error().In(source));

  Findings found;
  const std::string injected = Inject(*manifests, {image, *ns, features}, found);
  for (Errors* list : {&found.errors, &found.warnings}) {
    for (Error& error : *list) error.source = source;
  }
  if (!found.errors.empty()) return Fail(found.errors);
  PrintWarnings(found.warnings);
  fmt::print("{}", injected);
  return ExitCode::kOk;
}

}  // namespace

Command InjectCommand(const std::vector<Feature>& features) {
  return {
      "inject",
      "Print manifests with the sidecar and its rights added to each annotated workload",
      kInjectDetails,
      {{"-f,--filename", "FILE", "The manifests, in YAML or JSON (default: standard input)"},
       {"--image", "IMAGE", "hotconf's image", /*required=*/true},
       {"-n,--namespace", "NS", "That of workloads which state none; only a rollout needs one"}},
      [&features](const Arguments& arguments) { return PrintInjected(arguments, features); }};
}

}  // namespace hotconf::inject
