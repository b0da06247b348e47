#include "agent/cli/inject/inject.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "agent/cli/inject/record.h"
#include "agent/cli/inject/stream.h"
#include "base/core/json.h"

namespace hotconf::inject {
namespace {

using Objects = std::vector<const Node*>;

const std::string& OwnerOf(const Node* object) {
  return At(*object, {"metadata", "annotations", kOwnerAnnotation}).text;
}

// "Deployment shop/web".
std::string TitleOf(const Node& object, const std::string& default_namespace) {
  const Node& metadata = At(object, {"metadata"});
  std::string ns = At(metadata, {"namespace"}).text;
  if (ns.empty()) ns = default_namespace;
  const Node& name = At(metadata, {metadata.Find("name") != nullptr ? "name" : "generateName"});
  return fmt::format("{} {}{}{}", At(object, {"kind"}).text, ns, ns.empty() ? "" : "/", name.text);
}

// Such as a Deployment's ReplicaSet, whose template must stay as its maker wrote it.
bool IsMadeByWorkload(const Node& object) {
  return std::ranges::any_of(At(object, {"metadata", "ownerReferences"}).children,
                             [](const Node& owner) { return TemplatePath(owner).has_value(); });
}

class Injector {
 public:
  Injector(ManifestStream& stream, const Options& options)
      : stream_(stream),
        options_(options),
        all_(stream.Objects()),
        accounts_(UsersObjects(), options.ns) {
    for (const Node* object : UsersObjects()) users_titles_.insert(TitleOf(*object, options.ns));
  }

  void Visit(const Node& object, Findings& found) {
    const std::optional<Path> path = TemplatePath(object);
    if (!path) {
      if (!WishesWithin(object).empty())
        found.warnings.push_back(
            {"is left as it is: only Kubernetes' own workloads get a sidecar"});
      return;
    }
    if (IsMadeByWorkload(object)) return;
    const Node& annotations = At(At(object, *path), {"metadata", "annotations"});
    const bool asks = !WishesWithin(annotations).empty();
    (asks ? found.errors : found.warnings) = UnknownAnnotations(annotations);
    for (const std::string& key : WishesWithin(object)) {
      if (annotations.Find(key) == nullptr)
        found.errors.push_back({.message = "belongs on the pod template", .key = key});
    }
    if (!found.errors.empty() || (!asks && annotations.Find(kRecordAnnotation) == nullptr)) return;
    Injected injected = InjectInto(object, options_, accounts_, found);
    for (const Node& companion : injected.companions) {
      const std::string title = TitleOf(companion, options_.ns);
      if (users_titles_.contains(title))
        found.errors.push_back(
            {fmt::format("its sidecar needs the name of {}; rename that", title)});
    }
    if (found.errors.empty()) Apply(object, std::move(injected));
  }

 private:
  Objects UsersObjects() const {
    Objects objects = all_;
    std::erase_if(objects, [](const Node* object) { return !OwnerOf(object).empty(); });
    return objects;
  }

  void Apply(const Node& workload, Injected injected) {
    Objects earlier;
    std::ranges::copy_if(all_, std::back_inserter(earlier), [&](const Node* object) {
      return std::ranges::count(injected.owners, OwnerOf(object)) > 0;
    });
    std::multiset<std::string> before = {DumpJson(AsKubernetesReads(workload))};
    for (const Node* object : earlier) before.insert(DumpJson(AsKubernetesReads(*object)));
    std::vector<Node> wanted = std::move(injected.companions);
    wanted.push_back(std::move(injected.workload));
    std::multiset<std::string> after;
    for (const Node& object : wanted) after.insert(DumpJson(AsKubernetesReads(object)));
    if (before == after) return;
    for (const Node* object : earlier) stream_.Replace(object, {});
    stream_.Replace(&workload, std::move(wanted));
  }

  ManifestStream& stream_;
  const Options& options_;
  const Objects all_;
  Accounts accounts_;
  std::set<std::string> users_titles_;
};

void AddAbout(const Node& object, const Errors& from, Errors& to) {
  for (Error error : from) {
    error.message = fmt::format("{}: {}{}{}", TitleOf(object, ""), error.key,
                                error.key.empty() ? "" : ": ", error.message);
    to.push_back(
        {.message = std::move(error.message), .line = error.line > 0 ? error.line : object.line});
  }
}

}  // namespace

std::string Inject(std::string_view manifests, const Options& options, Findings& found) {
  Result<ManifestStream> stream = ManifestStream::Parse(manifests);
  if (!stream.ok()) {
    found.errors.push_back(stream.error());
    return "";
  }
  Injector injector(*stream, options);
  for (const Node* object : stream->Objects()) {
    Findings own;
    injector.Visit(*object, own);
    AddAbout(*object, own.errors, found.errors);
    AddAbout(*object, own.warnings, found.warnings);
  }
  return stream->Text();
}

}  // namespace hotconf::inject
