// A source as a workload's schema sees it. Pure, so any thread.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "agent/roles/reloader/decision/policy.h"
#include "agent/roles/reloader/decision/source.h"

namespace hotconf {
struct SourceObject;  // config/source_object.h
}

namespace hotconf::reloader {

// Keys are known by ShortDigestOf() the name that they are stored under.
struct Reading {
  struct Fault {
    ShortDigest key = 0;
    std::string text;  // Safe to show.
  };

  std::vector<Fault> faults;
  // Differs between two contents just if going from one to the other needs a restart.
  std::map<ShortDigest, ShortDigest> stamps;
  std::set<std::string> lacking;  // Required keys, which another source may have.
};

// `schemas` is the ConfigMap that `place` names. Fails if it has no sound schema there.
Result<Reading> ReadSource(const SourceObject& source, const SourceObject& schemas,
                           const SchemaPlace& place);

}  // namespace hotconf::reloader
