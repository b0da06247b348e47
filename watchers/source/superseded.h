#pragma once

#include <string>

namespace hotconf {

// An issued secret that its source no longer looks after, though a program may still have it. It is
// renewed, as far as its issuer allows, until this is destroyed. Loop thread only.
class Superseded {
 public:
  virtual ~Superseded() = default;

  // That of the object that it was in. No two issued objects have the same.
  virtual const std::string& version() const = 0;
  virtual bool ended() const = 0;
};

}  // namespace hotconf
