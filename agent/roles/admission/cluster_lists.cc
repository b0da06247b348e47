#include "agent/roles/admission/cluster_lists.h"

#include <fmt/format.h>

#include <initializer_list>
#include <memory>
#include <string>
#include <utility>

#include "base/document/document.h"
#include "base/document/reader.h"
#include "base/kube/syntax.h"
#include "config/fault.h"

namespace hotconf::admission {
namespace {

constexpr std::string_view kEntry = "tolerations.yaml";
constexpr std::string_view kPathRoot = "podtolerationrestriction";
constexpr std::string_view kApiVersion = "podtolerationrestriction.admission.k8s.io/v1alpha1";

// As written, so that a wrong word is reported once and not again through what depends on it.
std::string ReadChoice(const Reader& field, std::initializer_list<std::string_view> choices) {
  const std::string text = field.Text();
  return text.empty() ? text : field.OneOf(choices, text);
}

Toleration ReadToleration(const Reader& item) {
  Toleration toleration{
      .key = item["key"].Text(),
      .op = ReadChoice(item["operator"], {"Equal", "Exists"}),
      .value = item["value"].Text(),
      .effect = ReadChoice(item["effect"], {"NoSchedule", "PreferNoSchedule", "NoExecute"}),
  };
  const bool exists = toleration.op == "Exists";
  if (!toleration.key.empty()) {
    ReadChecked(item["key"], CheckLabelKey);
  } else if (!exists) {
    item["operator"].Fail("must be Exists when the key is empty, which matches every taint");
  }
  if (!exists) {
    ReadChecked(item["value"], CheckLabelValue);
  } else if (!toleration.value.empty()) {
    item["value"].Fail("must be empty when the operator is Exists");
  }
  if (const Reader seconds = item["tolerationSeconds"]; seconds.present()) {
    toleration.seconds = seconds.Int();
    if (toleration.effect != "NoExecute") seconds.Fail("needs the effect NoExecute");
  }
  return toleration;
}

Tolerations ReadTolerations(const Reader& list) {
  Tolerations tolerations;
  for (const Reader& item : list.Items()) tolerations.push_back(ReadToleration(item));
  return tolerations;
}

// Kubernetes ignores these in silence. Here one is an error where it may stand for a field whose
// absence allows more: without `whitelist` every toleration passes, and an item of it without
// `key`, `effect` or `tolerationSeconds` covers any.
void FindUnknownFields(const Node& document, Errors& errors, Errors& ignored) {
  const auto only = [&](const Reader& mapping, bool guards,
                        std::initializer_list<std::string_view> fields) {
    Reader(mapping.node(), guards ? errors : ignored, mapping.path()).Only(fields);
  };
  const Reader root(document, errors, std::string(kPathRoot));
  only(root, root["whitelist"].Items().empty(),
       {"apiVersion", "kind", "metadata", "default", "whitelist"});
  if (root["metadata"].node().Find("whitelist") != nullptr) {
    root["metadata"]["whitelist"].Fail("has no effect here; indent it as `kind` is");
  }
  for (const std::string_view list : {"default", "whitelist"}) {
    for (const Reader& item : root[list].Items()) {
      const bool guards = list == "whitelist" || item.node().Find("whitelist") != nullptr;
      only(item, guards, {"key", "operator", "value", "effect", "tolerationSeconds"});
    }
  }
  for (Error& field : ignored) field.message = "ignored: " + field.message;
}

void WarnOfUncoveredDefaults(const Reader& list, const ClusterLists& lists) {
  if (lists.whitelist.empty()) return;
  for (const Reader& item : list.Items()) {
    if (AnyCovers(lists.whitelist, ReadToleration(item))) continue;
    item.Fail(
        "the whitelist does not cover this default, so pods that get it are refused; add it to the "
        "whitelist");
  }
}

void WarnOfUncoveredAdditions(const Reader& list, const Tolerations& whitelist) {
  if (whitelist.empty()) return;
  const auto check = [&](const Toleration& added, std::string_view origin) {
    if (AnyCovers(whitelist, added)) return;
    std::string json;
    AppendJson(json, added);
    list.Fail(fmt::format("does not cover {}, which {}, so those pods are refused; add it", json,
                          origin));
  };
  check(MemoryPressure(), "hotconf gives to pods that ask for CPU or memory");
  constexpr int64_t kApiServerDefaultSeconds = 300;
  constexpr std::string_view kOfDaemonSets = "the DaemonSet controller gives to its pods";
  for (const char* key : {"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}) {
    const Toleration for_ever{.key = key, .op = "Exists", .effect = "NoExecute"};
    Toleration for_a_time = for_ever;
    for_a_time.seconds = kApiServerDefaultSeconds;
    check(for_a_time, "the API server gives to pods by default");
    check(for_ever, kOfDaemonSets);
  }
  for (const char* key : {"node.kubernetes.io/disk-pressure", "node.kubernetes.io/pid-pressure",
                          "node.kubernetes.io/unschedulable"}) {
    check({.key = key, .op = "Exists", .effect = "NoSchedule"}, kOfDaemonSets);
  }
  check({.key = "node.kubernetes.io/network-unavailable", .op = "Exists", .effect = "NoSchedule"},
        "the DaemonSet controller gives to its pods with hostNetwork");
}

}  // namespace

ClusterLists ParseClusterLists(std::string_view text, const Limits& limits, Findings& findings) {
  ClusterLists lists;
  const Result<Node> document = ParseDocument(text, limits);
  if (!document.ok()) {
    findings.errors.push_back(document.error());
    return lists;
  }
  Errors errors;
  const Reader root(*document, errors, std::string(kPathRoot));
  if (!root.present()) root.Fail("is empty; give it an apiVersion and a kind, or remove the entry");
  root.Required("apiVersion").OneOf({kApiVersion});
  root.Required("kind").OneOf({"Configuration"});
  lists.defaults = ReadTolerations(root["default"]);
  lists.whitelist = ReadTolerations(root["whitelist"]);

  if (errors.empty()) FindUnknownFields(*document, errors, findings.warnings);
  if (errors.empty()) {
    const Reader advised(*document, findings.warnings, std::string(kPathRoot));
    WarnOfUncoveredDefaults(advised["default"], lists);
    WarnOfUncoveredAdditions(advised["whitelist"], lists.whitelist);
  }
  for (Error& error : errors) {
    error.key = "invalid config: " + error.key;
    findings.errors.push_back(std::move(error));
  }
  return lists;
}

Compiler ClusterListsCompiler() {
  const auto compile = [](const Snapshot& draft, const Limits& limits, Findings& findings) {
    const Value* const entry = draft.FindControl(kEntry);
    if (entry == nullptr) return std::make_shared<const ClusterLists>();
    Findings inside;
    auto lists =
        std::make_shared<const ClusterLists>(ParseClusterLists(entry->text(), limits, inside));
    ReportInEntry(*entry, inside.errors, findings.errors);
    ReportInEntry(*entry, inside.warnings, findings.warnings);
    return lists;
  };
  const auto has_whitelist = [](std::string_view text) {
    const Result<Node> document = ParseDocument(text);
    return document.ok() && document->Find("whitelist") != nullptr;
  };
  return {.name = "admission",
          .keys = {std::string(kEntry)},
          .compile = compile,
          .is_guard = has_whitelist};
}

}  // namespace hotconf::admission
