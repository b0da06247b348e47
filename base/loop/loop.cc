#include "base/loop/loop.h"

#include <cassert>
#include <system_error>
#include <utility>

#include "base/loop/handle.h"

namespace hotconf {

Loop::Loop() : owned_(std::make_unique<uv_loop_t>()), loop_(owned_.get()) {
  if (const int status = uv_loop_init(loop_); status < 0) {
    throw std::system_error(-status, std::generic_category(), "cannot make an event loop");
  }
  OpenInbox();
}

Loop::Loop(uv_loop_t* borrowed) : loop_(borrowed) { OpenInbox(); }

Loop::~Loop() {
  AssertOnThread();
  // A dropped task may own handles, or post another as it goes.
  while (!posted_.empty()) std::exchange(posted_, {}).clear();
  wake_.reset();
  if (!owned_) return;
  while (uv_loop_close(loop_) == UV_EBUSY && uv_loop_alive(loop_) != 0) uv_run(loop_, UV_RUN_ONCE);
}

void Loop::OpenInbox() {
  wake_ = *OpenHandle(uv_async_init, loop_,
                      [](uv_async_t* wake) { static_cast<Loop*>(wake->data)->RunPosted(); });
  wake_->data = this;
}

void Loop::Run() {
  AssertOnThread();
  // Relaxed, so that the check orders nothing and hides no race from TSan.
  runner_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  uv_run(loop_, UV_RUN_DEFAULT);
  runner_.store({}, std::memory_order_relaxed);
}

void Loop::AssertOnThread() const {
  [[maybe_unused]] const std::thread::id runner = runner_.load(std::memory_order_relaxed);
  assert((runner == std::thread::id() || runner == std::this_thread::get_id()) &&
         "loop thread only");
}

void Loop::Stop() {
  Post([this] { uv_stop(loop_); });
}

void Loop::Post(Task task) {
  // Held over the send too: once the task can run, the loop's owner may destroy the handle.
  const std::lock_guard lock(mutex_);
  posted_.push_back(std::move(task));
  if (wake_) uv_async_send(wake_.get());
}

void Loop::RunPosted() {
  std::vector<Task> tasks;
  {
    const std::lock_guard lock(mutex_);
    tasks.swap(posted_);
  }
  for (Task& task : tasks) std::exchange(task, nullptr)();
}

}  // namespace hotconf
