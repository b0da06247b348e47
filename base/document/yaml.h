// YAML as kubeadm and the kubelet read it, which is version 1.1: without quotes, `no` is false and
// `0755` is 493. Pure.
#pragma once

#include <string>

#include "base/core/json_fwd.h"
#include "base/document/document.h"
#include "base/document/reader.h"

namespace hotconf::manifests {

// kustomize reads version 1.2, in which `yes`, `no`, `on` and `off` are strings.
enum class YamlVersion { k11, k12 };

Json TypedJson(const Node& node, YamlVersion version = YamlVersion::k11);

// Like Reader::Text(), but refuses what kubeadm would take for a number or a boolean.
std::string StrictText(const Reader& reader);

// Keys are sorted, and a string is quoted unless every reader takes it for one.
std::string WriteYaml(const Json& json);

}  // namespace hotconf::manifests
