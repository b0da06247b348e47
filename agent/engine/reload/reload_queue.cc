#include "agent/engine/reload/reload_queue.h"

#include <utility>

namespace hotconf {

ReloadQueue::ReloadQueue(Loop& loop, std::function<void()> on_ready)
    : on_ready_(std::move(on_ready)), deadline_(loop) {}

void ReloadQueue::Push(ReloadRequest request) {
  ready_.push_back(std::move(request));
  on_ready_();
}

void ReloadQueue::PushAfterRefresh(ReloadRequest request, const SourceSet& running,
                                   Duration timeout) {
  if (refreshing_) {
    request.done.insert(request.done.end(), refreshing_->done.begin(), refreshing_->done.end());
    if (!request.replacement) request.replacement = std::move(refreshing_->replacement);
  }
  refreshing_ = std::move(request);
  round_.Reset();
  deadline_.Start(timeout, [this] { EndRefresh(); });
  const Replacement* replacement = refreshing_->replacement.get();
  for (const auto& source : replacement != nullptr ? replacement->sources : running) {
    refreshing_->unanswered.push_back(source->spec().name());
    source->Refresh(round_.Guard([this, name = source->spec().name()] {
      std::erase(refreshing_->unanswered, name);
      if (refreshing_->unanswered.empty()) EndRefresh();
    }));
  }
}

ReloadRequest ReloadQueue::Pop() {
  ReloadRequest request = std::move(ready_.front());
  ready_.pop_front();
  return request;
}

void ReloadQueue::EndRefresh() {
  round_.Reset();
  deadline_.Stop();
  Push(std::exchange(refreshing_, std::nullopt).value());
}

}  // namespace hotconf
