// What a login takes from its files, which are read each time. Blocks.
#pragma once

#include <string>

#include "base/core/result.h"
#include "watchers/vault/options.h"

namespace hotconf::vault {

// The token of a token file, and otherwise the body of the login request.
Result<std::string> ReadCredentials(const Login& login);

}  // namespace hotconf::vault
