#pragma once

#include <memory>

#include "watchers/source/kind.h"
#include "watchers/vault/options.h"

namespace hotconf::vault {

// The fields of one secret. A stored one is polled; an issued one is renewed, and replaced before
// it ends, and then handed over. Only GiveBack() revokes anything: there is no telling when a
// program has stopped using it.
std::unique_ptr<Source> OpenSource(const Connections& connections, const Options& options,
                                   const Limits& limits, Source::OnChange on_change);

}  // namespace hotconf::vault
