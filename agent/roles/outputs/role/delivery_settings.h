#pragma once

#include <string_view>

#include "agent/role/role.h"
#include "agent/roles/outputs/delivery/settings.h"
#include "agent/roles/outputs/role/settings.h"

namespace hotconf::outputs {

// `key` is for the ids, since what they stand for may hold a credential.
delivery::Settings DeliverySettings(const Settings& settings, const Host& host,
                                    std::string_view key);

}  // namespace hotconf::outputs
