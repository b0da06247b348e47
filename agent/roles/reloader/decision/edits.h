// The bodies of the writes that a plan calls for. Pure.
#pragma once

#include <string>
#include <string_view>

#include "agent/roles/reloader/decision/decision.h"
#include "base/core/result.h"

namespace hotconf::reloader {

Markers MarkersOf(const PodTemplate& pods);

// The object that a kResume, kEditTemplate or kRestartPods is made on.
const Edition& TargetOf(const Workload& workload, const Plan& plan);
// A JSON Patch, which fails on any other edition of it. A change of its status does no harm.
std::string PatchFor(const Workload& workload, const Plan& plan, const Settings& settings);

// The Job to create for a kRunJob or kReplaceJob. `object` is the whole of `workload`.
Result<std::string> JobFor(std::string_view object, const Workload& workload, const Plan& plan,
                           const Settings& settings);

}  // namespace hotconf::reloader
