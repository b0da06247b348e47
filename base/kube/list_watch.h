#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/lifetime.h"
#include "base/kube/client.h"
#include "base/kube/resource.h"
#include "base/kube/wire.h"
#include "base/loop/timer.h"

namespace hotconf::kube {

// Keeps a copy of a collection current through any fault: lists it, watches from the list's
// version, and lists again whenever the watch may have missed something. Cache<T> is its typed
// face. Loop thread only; it starts when it is made, and the client must outlive it.
class ListWatch {
 public:
  using Objects = std::map<ObjectKey, Decoded>;
  struct Handlers {
    Decoder decode;
    // Whether two decoded objects are equal. If so the older is kept, and nothing has changed.
    bool (*same)(const void*, const void*) = nullptr;
    // objects() or state() has changed. Never called from inside a call to the ListWatch, which it
    // must not destroy.
    std::function<void(bool objects_changed)> on_change;
    // Optional: each object that comes, changes or goes, with null for the side on which it is
    // missing. Ahead of on_change; during the first list, state().synced is still false.
    std::function<void(const ObjectKey&, const Decoded& before, const Decoded& after)> on_object;
  };

  ListWatch(Client& client, Resource resource, Handlers handlers);
  ListWatch(const ListWatch&) = delete;
  ListWatch& operator=(const ListWatch&) = delete;

  const Objects& objects() const { return objects_; }
  const SyncState& state() const { return state_; }
  // Lists again now. Calls `done` when that has ended, well or badly, and after any on_change.
  void Refresh(std::function<void()> done);

 private:
  using Clock = std::chrono::steady_clock;

  // One watch request.
  struct Watch {
    LineBuffer lines;
    Clock::time_point started = Clock::now();
    std::chrono::seconds length{};            // What the server was asked for.
    std::optional<Clock::time_point> opened;  // When the server accepted it.
    bool decoding = false;                    // The worker has some of its lines.
    std::optional<Result<ApiResponse>> end;
  };

  void Abandon();
  ApiRequest MakeRequest(std::string_view query, std::string_view metadata_kind) const;

  void List();
  void RequestPage(std::string_view continue_token);
  void OnListAnswer(Result<ApiResponse> answer);
  void OnPage(Result<Page> page);
  void FinishList(bool absent);
  void ReportListed() const;

  void StartWatch();
  void ExpectWithin(Duration deadline);
  void OnWatchData(std::string_view bytes);
  void DecodeBacklog();
  void OnEvents(EventBatch batch);
  bool Apply(Change change);
  void OnWatchEnd(const Result<ApiResponse>& end);

  void Refused(const ApiResponse& response);
  void Fail(Error error, Duration retry_after = {}, bool forbidden = false);
  void ListLater(Duration at_least = {});
  bool ClearFault();
  void AnswerRefreshes();

  Client& client_;
  const Resource resource_;
  const Handlers handlers_;
  Objects objects_;
  SyncState state_;
  std::string version_;  // Where the next watch starts.

  Objects listed_;  // The pages so far.
  size_t page_size_;
  Clock::time_point relist_at_;
  std::optional<Watch> watch_;
  bool watch_refused_ = false;  // Then a good list does not show that the fault is over.
  std::vector<std::function<void()>> refreshes_;  // For the next list.
  std::vector<std::function<void()>> answering_;  // For the one in progress.

  Backoff backoff_;
  Timer timer_;  // The next list, or the watch's deadline.
  net::Call call_;
  Lifetime attempt_;  // Of the list or watch in progress.
  Lifetime lifetime_;
};

}  // namespace hotconf::kube
