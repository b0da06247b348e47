#pragma once

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

namespace hotconf {

// An immutable vector whose copies share their items, so that handing one on costs the same however
// long it is. Any thread.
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

  // Those that `keep` is true of. If that is all of them, they are shared.
  template <typename Predicate>
  SharedList Filtered(Predicate keep) const {
    const auto first_gone = std::find_if_not(begin(), end(), keep);
    if (first_gone == end()) return *this;
    std::vector<T> kept(begin(), first_gone);
    std::copy_if(first_gone + 1, end(), std::back_inserter(kept), keep);
    return kept;
  }

  bool operator==(const SharedList& other) const {
    return items_ == other.items_ || *items_ == *other.items_;
  }

 private:
  std::shared_ptr<const std::vector<T>> items_;
};

}  // namespace hotconf
