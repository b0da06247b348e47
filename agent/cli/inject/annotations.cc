#include "agent/cli/inject/annotations.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "agent/cli/inject/nodes.h"
#include "agent/cli/inject/record.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::inject {
namespace {

constexpr std::array<std::string_view, 8> kOwnAnnotations = {
    kLiveVolumes,      "hotconf/notify",    "hotconf/check", "hotconf/verify",
    "hotconf/rollout", "hotconf/container", "hotconf/port",  "hotconf/resources"};
constexpr std::array<std::string_view, 7> kOtherAnnotations = {
    kRecordAnnotation,  "hotconf/restart-digest", "hotconf/restart-window", "hotconf/schema",
    "hotconf/woken-at", "hotconf/reloader-state", "hotconf/run-suspended"};

Node ReadYamlIn(const Reader& annotation) {
  if (!annotation.present()) return {};
  Result<Node> document = ParseDocument(annotation.Text());
  if (!document.ok()) {
    annotation.Fail(document.error().message);
    return {};
  }
  if (document->is_null() && annotation.node().is_scalar())
    annotation.Fail("is empty; fill it in, or remove it");
  return *std::move(document);
}

// A URL or signal:NAME:PROCESS, or else what the agent file would have.
Node ReadTarget(const Reader& annotation) {
  static const RE2 kUrl(R"(https?://\S+)");
  static const RE2 kSignal(R"(signal:(\w+):(\S.*))");
  const std::string text(Trim(annotation.Text()));
  std::string signal;
  std::string process;
  if (RE2::FullMatch(text, kUrl)) return NodeFromJson({{"url", text}});
  if (RE2::FullMatch(text, kSignal, &signal, &process)) {
    return NodeFromJson({{"signal", signal}, {"process", process}});
  }
  return ReadYamlIn(annotation);
}

Node ReadNotifyTargets(const Reader& annotation) {
  Node targets = ReadTarget(annotation);
  if (targets.is_scalar()) {
    annotation.Fail(
        "must be a URL, signal:NAME:PROCESS as in signal:HUP:nginx, or the agent file's `notify` "
        "in YAML");
  }
  return targets.is_map() ? Node{.kind = Node::Kind::kList, .children = {targets}} : targets;
}

std::vector<std::string> ReadVolumeNames(const Reader& annotation) {
  std::vector<std::string> names;
  const std::string text = annotation.Text();
  for (const std::string_view piece : Split(text, ',')) {
    const std::string_view name = Trim(piece);
    if (!name.empty() && std::ranges::count(names, name) == 0) names.emplace_back(name);
  }
  if (names.empty())
    annotation.Fail("must name the volumes that the sidecar is to fill, as in \"config,certs\"");
  return names;
}

bool NamesCommandOrFile(const Node& node) {
  return node.name == "exec" || node.name == "unixSocket" || node.name.ends_with("File") ||
         node.name.ends_with("Files") || std::ranges::any_of(node.children, NamesCommandOrFile);
}

}  // namespace

std::vector<const Node*> Wishes::Signals() const {
  std::vector<const Node*> signals;
  for (const Node& target : notify.children) {
    if (target.Find("signal") != nullptr) signals.push_back(&target);
  }
  return signals;
}

bool Wishes::NeedsProgramsFiles() const {
  return !check.is_null() || NamesCommandOrFile(notify) || NamesCommandOrFile(verify);
}

std::set<std::string> WishesWithin(const Node& node) {
  std::set<std::string> keys;
  for (const Node& child : node.children) {
    if (node.name == "annotations" && std::ranges::count(kOwnAnnotations, child.name) > 0)
      keys.insert(child.name);
    keys.merge(WishesWithin(child));
  }
  return keys;
}

Errors UnknownAnnotations(const Node& annotations) {
  Errors unknown;
  for (const Node& annotation : annotations.children) {
    const std::string& key = annotation.name;
    if (!ToLower(key).starts_with("hotconf/") || std::ranges::count(kOwnAnnotations, key) > 0 ||
        std::ranges::count(kOtherAnnotations, key) > 0) {
      continue;
    }
    unknown.push_back({.message = fmt::format("unknown annotation; the nearest is {}",
                                              Nearest(key, kOwnAnnotations)),
                       .key = key,
                       .line = annotation.line});
  }
  return unknown;
}

Wishes ReadWishes(const Node& annotations, Errors& errors) {
  const Reader from(annotations, errors);
  Wishes wishes{.volumes = ReadVolumeNames(from[kLiveVolumes]),
                .notify = ReadNotifyTargets(from["hotconf/notify"]),
                .check = ReadYamlIn(from["hotconf/check"]),
                .verify = ReadTarget(from["hotconf/verify"]),
                .rollout = ReadYamlIn(from["hotconf/rollout"]),
                .container = from["hotconf/container"].Text(),
                .resources = ReadYamlIn(from["hotconf/resources"])};
  if (const Reader port = from["hotconf/port"]; port.present())
    wishes.port = port.Int(0, 1024, UINT16_MAX);
  from["hotconf/resources"].With(wishes.resources).Only({"requests", "limits"});
  return wishes;
}

}  // namespace hotconf::inject
