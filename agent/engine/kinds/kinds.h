// Every kind of source that this program has. Any thread.
#pragma once

#include <string_view>
#include <vector>

#include "watchers/source/kind.h"

namespace hotconf {

const std::vector<SourceKind>& SourceKinds();
// By ObjectKind::name. Null if there is none.
const SourceKind* FindSourceKind(std::string_view name);

}  // namespace hotconf
