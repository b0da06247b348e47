#pragma once

#include <nlohmann/json_fwd.hpp>

namespace hotconf {

using Json = nlohmann::json;

}  // namespace hotconf
