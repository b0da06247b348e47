#pragma once

#include <memory>
#include <utility>
#include <vector>

namespace hotconf {

// An immutable vector whose copies share their items, so that handing one to the worker and back
// costs the same however long it is. Any thread.
template <typename T>
class SharedList {
 public:
  SharedList() : SharedList(std::vector<T>()) {}
  SharedList(std::vector<T> items)
      : items_(std::make_shared<const std::vector<T>>(std::move(items))) {}
  // A move is a copy too, so that none is left without items.
  SharedList(const SharedList&) = default;
  SharedList& operator=(const SharedList&) = default;
  ~SharedList() = default;

  const std::vector<T>& items() const { return *items_; }
  operator const std::vector<T>&() const { return *items_; }

  auto begin() const { return items_->begin(); }
  auto end() const { return items_->end(); }
  size_t size() const { return items_->size(); }
  bool empty() const { return items_->empty(); }
  const T& front() const { return items_->front(); }
  const T& operator[](size_t i) const { return (*items_)[i]; }

  bool operator==(const SharedList& other) const {
    return items_ == other.items_ || *items_ == *other.items_;
  }

 private:
  std::shared_ptr<const std::vector<T>> items_;
};

}  // namespace hotconf
