#pragma once

#include <map>
#include <memory>
#include <typeindex>

namespace hotconf {

// Lets roles that do not know each other share one object of a type, such as a cache of Nodes. It
// lives while any of them holds it. Control loop only.
class Services {
 public:
  // The T that another role holds, or else the std::shared_ptr<T> that `make()` returns.
  template <typename T, typename Make>
  std::shared_ptr<T> Get(Make make) {
    std::weak_ptr<void>& slot = held_[typeid(T)];
    std::shared_ptr<T> service = std::static_pointer_cast<T>(slot.lock());
    if (!service) slot = service = make();
    return service;
  }

 private:
  std::map<std::type_index, std::weak_ptr<void>> held_;
};

}  // namespace hotconf
