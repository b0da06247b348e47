// What must be masked in the words of an output's program or commands.
#pragma once

#include <optional>
#include <vector>

#include "agent/roles/outputs/role/catalog.h"
#include "agent/roles/outputs/role/settings.h"

namespace hotconf::outputs {

// The catalog's secrets, and the text of each confidential file that the output only watches, of
// which a snapshot has just the digest. Those are read now, as `contents` name them. Nothing if one
// is no longer as it was there, since what it said then cannot be masked. Blocks.
std::optional<std::vector<Bytes>> QuotableSecrets(
    const Settings& settings, const Catalog& catalog,
    const std::vector<const Catalog::Item*>& contents);

}  // namespace hotconf::outputs
