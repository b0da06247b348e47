#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "agent/roles/static_pods/manifests/cluster_configuration.h"
#include "agent/roles/static_pods/manifests/own_documents.h"
#include "agent/roles/static_pods/manifests/patch_folder.h"
#include "agent/roles/static_pods/manifests/pod.h"
#include "agent/roles/static_pods/manifests/recipe.h"
#include "base/document/document.h"

namespace hotconf::manifests {
namespace {

using ::testing::HasSubstr;

Json Yaml(std::string_view text) { return ToJson(*ParseDocument(text), Typing::kYaml11); }

Json BasePod(std::string_view name) {
  Json pod = Yaml(R"(
    apiVersion: v1
    kind: Pod
    metadata: {namespace: kube-system}
    spec:
      containers:
      - image: i
        command: [run, --a=1, --m=1, --z=1]
        ports: [{name: probe-port, containerPort: 7}]
        livenessProbe: {httpGet: {host: 192.0.2.10, port: probe-port, scheme: HTTPS}}
        volumeMounts: [{name: v, mountPath: /v}]
      volumes: [{name: v, hostPath: {path: /v}}])");
  pod["metadata"]["name"] = pod["spec"]["containers"][0]["name"] = name;
  return pod;
}

Json WithArgs(std::string_view name, const std::map<std::string, std::vector<std::string>>& args) {
  return MainContainer(Render(BasePod(name), name, {.overlay = {.args = args}}, {}).pod, name);
}

Recipe PatchRecipe(const std::map<std::filesystem::path, std::string_view>& files) {
  Findings findings;
  Recipe recipe{.patches = ReadPatchFolder({.files = files}, {"etcd"}, {}, findings)};
  EXPECT_EQ(ToString(findings.errors), "");
  return recipe;
}

TEST(Overlay, ProbesEtcdAtItsFirstMetricsUrl) {
  const struct {
    std::string urls, scheme, host;
    int port;
  } cases[] = {
      {"", "HTTP", "127.0.0.1", 2381},
      {"192.0.2.5:1234", "HTTP", "127.0.0.1", 2381},
      {"host:1234", "HTTP", "127.0.0.1", 2381},
      {"unix:///a", "HTTP", "127.0.0.1", 2381},
      {"https://h:abc", "HTTP", "127.0.0.1", 2381},
      {"https://192.0.2.5:1234,http://127.0.0.1:9", "HTTPS", "192.0.2.5", 1234},
      {"http://[::1]:99", "HTTP", "::1", 99},
      {"http://:99", "HTTP", "127.0.0.1", 99},
      {"http://example.invalid", "HTTP", "example.invalid", 2381},
      {"http://h:0", "HTTP", "h", 2381},
      {"http://h:99999", "HTTP", "h", 2381},
      {"HTTPS://h:1", "HTTPS", "h", 1},
      {"http://0.0.0.0:2381", "HTTP", "0.0.0.0", 2381},
      {"http://[::]:2381", "HTTP", "::", 2381},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.urls);
    Json container = WithArgs(kEtcd, {{"listen-metrics-urls", {test.urls}}});
    EXPECT_EQ(container["livenessProbe"]["httpGet"]["scheme"], test.scheme);
    EXPECT_EQ(container["livenessProbe"]["httpGet"]["host"], test.host);
    EXPECT_EQ(container["ports"][0]["containerPort"], test.port);
  }
}

TEST(Overlay, MovesAProbeWithTheLastBindAddress) {
  const struct {
    std::string_view component;
    std::vector<std::string> addresses;
    std::string host;
  } cases[] = {
      {kScheduler, {"0.0.0.0"}, ""},
      {kScheduler, {"::"}, ""},
      {kControllerManager, {""}, ""},
      {kScheduler, {"0:0:0:0:0:0:0:0"}, "0:0:0:0:0:0:0:0"},
      {kControllerManager, {"192.0.2.9", "192.0.2.1"}, "192.0.2.1"},
      {kApiServer, {"192.0.2.1"}, "192.0.2.10"},
  };
  for (const auto& test : cases) {
    Json container =
        WithArgs(test.component, {{"bind-address", test.addresses}, {"secure-port", {"1"}}});
    EXPECT_EQ(JsonText(container, {"livenessProbe", "httpGet", "host"}), test.host);
    EXPECT_EQ(container["ports"][0]["containerPort"], 7);
  }
}

TEST(Overlay, SortsFlagsByNameAndThenByValue) {
  EXPECT_EQ(WithArgs(kEtcd, {{"a-b", {""}}, {"Z", {"1"}}, {"m", {"9", "2"}}})["command"],
            Yaml("[run, --Z=1, --a=1, --a-b=, --m=2, --m=9, --z=1]"));
}

TEST(Patches, EachTypeHasItsEffect) {
  const auto container = [](const char* file, std::string_view text) {
    return MainContainer(Render(BasePod(kEtcd), kEtcd, PatchRecipe({{file, text}}), {}).pod, kEtcd);
  };
  const std::string_view body =
      "spec: {containers: [{name: etcd, command: [x], volumeMounts: [{name: v, mountPath: /w}]}]}";
  Json strategic = container("etcd.yaml", body);
  EXPECT_EQ(strategic["command"], Yaml("[x]"));
  EXPECT_EQ(strategic["volumeMounts"],
            Yaml("[{name: v, mountPath: /w}, {name: v, mountPath: /v}]"));
  EXPECT_EQ(strategic["image"], "i");
  EXPECT_FALSE(container("etcd+merge.yaml", body).contains("image"));
  EXPECT_EQ(container("etcd+json.yaml",
                      "[{op: add, path: /spec/containers/0/command/-, value: b}]")["command"],
            Yaml("[run, --a=1, --m=1, --z=1, b]"));
}

TEST(Patches, AreNeverAppliedTwice) {
  for (const std::string_view operations : {
           "{op: add, path: @/command/-, value: --b=1}",
           "{op: replace, path: @/command/2, value: --m=2}, {op: add, path: @/command/1, value: b}",
           "{op: test, path: @/command/1, value: --a=1}, {op: remove, path: @/command/1}",
           "{op: test, path: @/image, value: i}, {op: replace, path: @/image, value: j}",
           "{op: remove, path: @/command/1}",
           "{op: remove, path: @/livenessProbe}",
           "{op: move, from: @/command, path: @/args}",
           "{op: add, path: @/volumeMounts/0, value: {name: v, mountPath: /w, readOnly: false}}",
       }) {
    SCOPED_TRACE(operations);
    std::string text = "[";
    for (const char c : operations) text += c == '@' ? "/spec/containers/0" : std::string(1, c);
    text += "]";
    const Recipe recipe = PatchRecipe({{"etcd+json.yaml", text}});
    const Rendered once = Render(BasePod(kEtcd), kEtcd, recipe, {});
    const Rendered twice = Render(once.pod, kEtcd, recipe, {.removals = once.removals});
    EXPECT_NE(once.pod, BasePod(kEtcd));
    EXPECT_EQ(twice.pod, once.pod);
    EXPECT_EQ(ToString(twice.findings.errors), "");
    EXPECT_THAT(ToString(twice.findings.warnings), HasSubstr("already holds"));
  }
}

TEST(ClusterConfiguration, NamesWhatIsWrongOrNotApplied) {
  const struct {
    std::string_view body, error, warning;
  } cases[] = {
      {"scheduler: {extraArgs: {v: a}}", "scheduler.extraArgs: must be a list"},
      {"scheduler: {extraArgs: [{name: v, value: 2}]}", "in quotes"},
      {"scheduler: {extraArgs: [{value: a}]}", "must not be empty"},
      {"scheduler: {extraArg: []}", "", "\"extraArgs\""},
      {"etcd: {local: {dataDir: /a}}", "", "etcd.local.dataDir: not applied"},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.body);
    Findings findings;
    ReadClusterConfiguration(
        fmt::format("apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n{}",
                    test.body),
        {}, findings);
    EXPECT_EQ(findings.errors.empty(), test.error.empty());
    EXPECT_THAT(ToString(findings.errors), HasSubstr(test.error));
    EXPECT_THAT(ToString(findings.warnings), HasSubstr(test.warning));
  }
}

Recipes OwnDocument(std::string_view kind, std::string_view spec, Errors& errors) {
  return ReadOwnDocuments(
      fmt::format("apiVersion: hotconf/v1\nkind: {}\nmetadata: {{name: p}}\nspec: {}", kind, spec),
      {}, 8, errors);
}

TEST(OwnDocuments, AShortFormGivesAControlPlanePod) {
  Errors errors;
  Recipes recipes = OwnDocument("StaticPod", R"({image: i, command: [run], cpu: 0.25,
      defaultArgs: {b: 1, gone: 1, a: 1}, overrideArgs: {gone: "", a: 2}, annotations: {k: no},
      probe: {port: 9}, hostPaths: [{name: z, hostPath: /z, mountPath: /z, pathType: File},
                                    {name: a, hostPath: /a, mountPath: /m, readOnly: true}]})",
                                errors);
  ASSERT_EQ(ToString(errors), "");
  EXPECT_EQ(Render(nullptr, "p", recipes["p"], {}).pod, Yaml(R"(
    apiVersion: v1
    kind: Pod
    metadata: {name: p, namespace: kube-system, annotations: {k: "no"},
               labels: {component: p, tier: control-plane}}
    spec:
      hostNetwork: true
      priorityClassName: system-cluster-critical
      containers:
      - name: p
        image: i
        imagePullPolicy: IfNotPresent
        command: [run, --a=2, --b=1]
        resources: {requests: {cpu: 250m}}
        livenessProbe: {httpGet: {host: 127.0.0.1, port: 9, path: /healthz, scheme: HTTP},
                        initialDelaySeconds: 15, timeoutSeconds: 15, failureThreshold: 8}
        volumeMounts: [{name: a, mountPath: /m, readOnly: true}, {name: z, mountPath: /z}]
      volumes: [{name: a, hostPath: {path: /a, type: ""}}, {name: z, hostPath: {path: /z, type: File}}]
    status: {})"));
}

TEST(OwnDocuments, WhatFailsOnAnyBaseIsRefusedWithoutOne) {
  const struct {
    std::string_view kind, spec, error;
  } cases[] = {
      {"StaticPodFiles", "{component: c, mountPath: /m, files: {../a: b}}", "a file's name"},
      {"StaticPodFiles", "{component: c, mountPath: /m, files: {a: '123456789'}}", "maxFileBytes"},
      {"StaticPodFiles", "{component: ../c, mountPath: /m, files: {}}", "spec.component"},
      {"StaticPodPatch", "{component: c, type: merge, patch: {spec: {containers: [{name: c}]}}}",
       "no image"},
      {"StaticPodPatch", "{component: c, patch: {spec: {serviceAccountName: a}}}", "API objects"},
      {"StaticPodPatch",
       "{component: c, type: json, patch: [{op: add, path: /spec/priority, value: a}]}",
       "whole number"},
      {"StaticPod", "{image: i, command: [c], hostPaths: [{name: A, hostPath: /a, mountPath: /a}]}",
       "name of a volume"},
      // The base may have this volume and this container.
      {"StaticPodPatch",
       "{component: c, patch: {spec: {containers: [{name: other, volumeMounts: [{name: v, "
       "mountPath: /v}]}]}}}",
       ""},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.spec);
    Errors errors;
    for (const auto& [component, recipe] : OwnDocument(test.kind, test.spec, errors)) {
      if (errors.empty()) errors = CheckRecipe(component, recipe, {});
    }
    EXPECT_EQ(errors.empty(), test.error.empty());
    EXPECT_THAT(ToString(errors), HasSubstr(test.error));
  }
}

}  // namespace
}  // namespace hotconf::manifests
