// A static pod's manifest. It stays JSON, so that fields unknown here pass through. Pure.
#pragma once

#include <array>
#include <string_view>

#include "agent/roles/static_pods/patch/field_table.h"
#include "base/core/json_fwd.h"
#include "base/core/result.h"
#include "base/document/limits.h"

namespace hotconf::manifests {

inline constexpr std::string_view kApiServer = "kube-apiserver";
inline constexpr std::string_view kControllerManager = "kube-controller-manager";
inline constexpr std::string_view kScheduler = "kube-scheduler";
inline constexpr std::string_view kEtcd = "etcd";
inline constexpr std::array kKubeadmComponents = {kEtcd, kApiServer, kControllerManager,
                                                  kScheduler};

inline constexpr std::array<const char*, 3> kProbeNames = {"livenessProbe", "readinessProbe",
                                                           "startupProbe"};
// The kubelet reads no larger file.
inline constexpr size_t kMaxManifestBytes = 10 * kMiB;

const patch::Field& PodField();

// One v1 Pod whose known fields have the right types, and which has a container.
Result<Json> ParsePod(std::string_view text, const Limits& limits);

// Whether the kubelet decodes both to the same pod.
bool SameMeaning(const Json& a, const Json& b);

// Of a pod with containers: the one named `component`, or else the first.
const Json& MainContainer(const Json& pod, std::string_view component);
Json& MainContainer(Json& pod, std::string_view component);

// Why this is no Pod at all: a wrong type, a container without an image, a mount without a volume.
// Here and below, the code of an error about something missing is kNotFound.
Errors PodFaults(const Json& pod);

// What kubeadm would write but the kubelet would refuse: malformed or repeated names and paths, and
// references to API objects.
Errors KubeletObjections(const Json& pod);

}  // namespace hotconf::manifests
