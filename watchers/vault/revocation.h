#pragma once

#include <functional>
#include <string>

#include "watchers/vault/client.h"

namespace hotconf::vault {

// What one look has left in Vault. Any part may be empty.
struct Leftovers {
  std::string token;
  bool own_token = false;  // It came of a login, and not from a file that others use too.
  std::string lease_id;
  std::string serial_number;
  std::string mount;  // Of the certificate, with a final slash.
};

// Revokes them as far as the token's policies allow. The error says what is left, and the right
// that would have ended it. `done` may run inside this call.
void Revoke(Client& client, const Leftovers& leftovers,
            const std::function<void(Result<void>)>& done);

}  // namespace hotconf::vault
