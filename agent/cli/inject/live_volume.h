// A volume that the kubelet would fill from ConfigMaps and Secrets. Pure.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "agent/cli/inject/pod.h"

namespace hotconf::inject {

struct LiveVolume {
  struct Item {
    std::string key;
    std::string path;
    mode_t mode = 0;
  };
  struct Source {
    bool secret = false;
    std::string name;
    bool optional = false;
    std::vector<Item> items;  // None means every key.
  };

  std::string name;
  mode_t mode = 0;
  std::vector<Source> sources;

  bool has_secret() const;
  // Whether some file in it is not for everyone to read.
  bool is_private() const;
};

// Those of `spec` that have these names, in the order of the names. Refuses one that the sidecar
// could not fill as the kubelet would.
std::vector<LiveVolume> ReadLiveVolumes(const Reader& spec, const Pod& pod,
                                        const std::vector<std::string>& names, Errors& errors);

}  // namespace hotconf::inject
