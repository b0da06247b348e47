#include "agent/host/admin/version_metrics.h"

#include <algorithm>
#include <string>

#include "agent/engine/reload/versions_digest.h"

namespace hotconf::admin {
namespace {

bool HasRejected(const SourceStatus& source) {
  return std::ranges::count(source.objects, ObjectState::kRejected, &ObjectStatus::state) > 0;
}

// One source's fault keeps the edits of the others out too, and that says nothing of them.
bool IsAtFault(const SourceStatus& source, const EngineStatus& engine) {
  if (!HasRejected(source)) return false;
  const auto its_own = [&source](const Error& error) {
    return error.origin && error.origin->source == source.name;
  };
  if (!engine.last_rejection) return true;  // Its object was set aside.
  return std::ranges::any_of(engine.last_rejection->errors, its_own) ||
         std::ranges::count_if(engine.sources, HasRejected) == 1;
}

// Empty if an object that the source no longer has is still in force.
std::string VersionsInForce(const SourceStatus& source, const Snapshot& running) {
  ObjectVersions versions;
  for (const ObjectStatus& object : source.objects) versions[object.id] = object.version_in_force;
  const auto outlives_its_object = [&](const ValuePtr& value) {
    return value->entry && value->entry->origin->source == source.name &&
           !versions.contains(value->entry->origin->object);
  };
  const bool known = running.generation > 0 && source.state != SourceStatus::State::kLoading &&
                     std::ranges::none_of(running.values, outlives_its_object);
  return known ? VersionsDigest(versions) : "";
}

std::string NewestVersions(const SourceStatus& source) {
  ObjectVersions versions;
  for (const ObjectStatus& object : source.objects) versions[object.id] = object.version;
  return VersionsDigest(versions);
}

}  // namespace

void MeasureVersions(const EngineStatus& engine, const Snapshot& running, Metrics& metrics) {
  for (const SourceStatus& source : engine.sources) {
    // The version of any other kind may be a hash of its content.
    if (source.kind != kConfigMapKind && source.kind != kSecretKind) continue;
    metrics.Gauge("hotconf_source_versions_info",
                  "Digests of the names and resource versions of a source's objects.", 1,
                  {{"source", source.name},
                   {"in_force", VersionsInForce(source, running)},
                   {"rejected", IsAtFault(source, engine) ? NewestVersions(source) : ""}});
  }
}

}  // namespace hotconf::admin
