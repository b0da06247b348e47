// Reads the input as each thing that shapes a static pod. What renders must read back as a Pod.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "agent/roles/static_pods/manifests/cluster_configuration.h"
#include "agent/roles/static_pods/manifests/own_documents.h"
#include "agent/roles/static_pods/manifests/patch_folder.h"
#include "agent/roles/static_pods/manifests/pod.h"
#include "base/document/yaml.h"

namespace hotconf::manifests {
namespace {

const Limits kSmall{.entry_bytes = 64 * kKiB, .alias_nodes = 2000};

void RenderOnEtcd(const Recipe& recipe) {
  static const Json kBase = *ParsePod(
      "{apiVersion: v1, kind: Pod, metadata: {name: etcd, namespace: kube-system}, spec: "
      "{containers: [{name: etcd, image: i, command: [etcd, --a=1], "
      "livenessProbe: {httpGet: {port: p}}}]}}",
      {});
  CheckRecipe(kEtcd, recipe, kSmall);
  const Rendered rendered = Render(kBase, kEtcd, recipe, {.limits = kSmall});
  if (!rendered.findings.errors.empty()) return;
  const Result<Json> again = ParsePod(WriteYaml(rendered.pod), {.depth = 1000});
  if (!again.ok()) std::abort();
}

void Fuzz(std::string_view text) {
  for (const char* file :
       {"etcd.yaml", "etcd+merge.yaml", "etcd+json.yaml", "kustomization.yaml"}) {
    Findings findings;
    const Recipe recipe{.patches =
                            ReadPatchFolder({.files = {{file, text}}}, {"etcd"}, kSmall, findings)};
    if (findings.errors.empty()) RenderOnEtcd(recipe);
  }
  Findings findings;
  for (const auto& [component, overlay] : ReadClusterConfiguration(text, kSmall, findings)) {
    if (findings.errors.empty()) RenderOnEtcd({.overlay = overlay});
  }
  Errors errors;
  for (const auto& [component, recipe] : ReadOwnDocuments(text, kSmall, kKiB, errors)) {
    if (errors.empty()) RenderOnEtcd(recipe);
  }
}

}  // namespace
}  // namespace hotconf::manifests

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hotconf::manifests::Fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
