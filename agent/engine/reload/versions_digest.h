#pragma once

#include <map>
#include <string>

#include "base/core/hash.h"
#include "config/snapshot.h"

namespace hotconf {

using ObjectVersions = std::map<ObjectId, std::string>;

// Stands for these versions of ConfigMaps or Secrets. Nothing of their content goes into it.
inline std::string VersionsDigest(const ObjectVersions& versions) {
  Digest digest;
  for (const auto& [id, version] : versions) digest.Add(id.ToString()).Add(version);
  return digest.Finish();
}

}  // namespace hotconf
