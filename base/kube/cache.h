// A live, typed copy of a collection, holding only the fields that its user needs:
//
//   struct Zone { std::string name; bool operator==(const Zone&) const = default; };
//   Cache<Zone> zones(client, {.path = "/api/v1/nodes", .metadata_only = true}, [](JsonView node) {
//     return Zone{std::string(node["metadata"]["labels"]["zone"].Text())};
//   });
//   const Zone* zone = zones.view()->Find("node-1");  // Keep the view while `zone` is in use.
#pragma once

#include <algorithm>
#include <concepts>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "base/kube/client.h"
#include "base/kube/json_view.h"
#include "base/kube/list_watch.h"
#include "base/kube/resource.h"

namespace hotconf::kube {

// The objects at one moment, in order of namespace and name. Immutable, so any thread may read it.
template <typename T>
class View {
 public:
  struct Item {
    ObjectKey key;
    std::shared_ptr<const T> object;  // The same pointer from view to view while it is unchanged.
  };

  View() = default;
  // `items` must be in order.
  explicit View(std::vector<Item> items) : items_(std::move(items)), synced_(true) {}

  // False until the first list is in: an object that is not here may then still exist.
  bool synced() const { return synced_; }
  size_t size() const { return items_.size(); }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }

  // Null if there is none.
  const T* Find(std::string_view name) const { return Find("", name); }
  const T* Find(std::string_view ns, std::string_view name) const {
    using Key = std::pair<std::string_view, std::string_view>;
    const auto key_of = [](const Item& item) { return Key(item.key.ns, item.key.name); };
    const auto found = std::ranges::lower_bound(items_, Key(ns, name), {}, key_of);
    return found != end() && key_of(*found) == Key(ns, name) ? found->object.get() : nullptr;
  }

 private:
  std::vector<Item> items_;
  bool synced_ = false;
};

// Loop thread only, but for view(). It starts when it is made, and the client must outlive it. An
// update that decodes to an equal T changes nothing: no new view and no callback.
template <std::equality_comparable T>
class Cache {
 public:
  // May run on a worker, even after the cache is gone, so it must refer to nothing outside itself.
  // It cannot fail: a T that can be invalid carries its own error. List items have no `kind`.
  using Decode = std::function<T(JsonView object)>;
  // view() or state() has changed. Never called from inside a call to the cache or its constructor.
  // It must not destroy the cache.
  using OnChange = std::function<void()>;

  Cache(Client& client, Resource resource, Decode decode, OnChange on_change = nullptr)
      : on_change_(std::move(on_change)),
        list_watch_(client, std::move(resource),
                    {.decode = [typed = std::move(decode)](JsonView object) -> Decoded {
                       return std::make_shared<const T>(typed(object));
                     },
                     .same = Same,
                     .on_change = [this](bool objects_changed) { Changed(objects_changed); }}) {}

  // Any thread; takes a short lock. Never null. Call once per request and keep the result.
  std::shared_ptr<const View<T>> view() const {
    const std::lock_guard lock(mutex_);
    return view_;
  }
  const SyncState& state() const { return list_watch_.state(); }
  // As ListWatch::Refresh().
  void Refresh(std::function<void()> done) { list_watch_.Refresh(std::move(done)); }

 private:
  static bool Same(const void* a, const void* b) {
    return *static_cast<const T*>(a) == *static_cast<const T*>(b);
  }

  void Changed(bool objects_changed) {
    if (objects_changed) Publish();
    if (on_change_) on_change_();
  }

  void Publish() {
    std::vector<typename View<T>::Item> items;
    items.reserve(list_watch_.objects().size());
    for (const auto& [key, object] : list_watch_.objects()) {
      items.push_back({key, std::static_pointer_cast<const T>(object)});
    }
    auto next = std::make_shared<const View<T>>(std::move(items));
    const std::lock_guard lock(mutex_);
    view_.swap(next);
  }

  OnChange on_change_;
  mutable std::mutex mutex_;
  std::shared_ptr<const View<T>> view_ = std::make_shared<const View<T>>();  // Guarded by mutex_.
  ListWatch list_watch_;
};

}  // namespace hotconf::kube
