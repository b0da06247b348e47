#pragma once

#include <memory>
#include <string>

#include "watchers/source/kind.h"
#include "watchers/vault/options.h"
#include "watchers/vault/tenure.h"

namespace hotconf::vault {

// Goes on from `tenure`, which has an issued secret: renews its lease and the token that the lease
// would end with.
std::unique_ptr<Superseded> Supersede(const Connections& connections, const Options& options,
                                      const Limits& limits, Tenure tenure, std::string version);

}  // namespace hotconf::vault
