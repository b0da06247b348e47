#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

struct uv_loop_s;
struct uv_async_s;

namespace hotconf {

// libuv touches a handle until its close callback runs, which is after the owner is gone, so that
// callback frees it. Defined in handle.h.
template <typename T>
struct CloseHandle {
  void operator()(T* handle) const noexcept;
};
template <typename T>
using UvHandle = std::unique_ptr<T, CloseHandle<T>>;

// A libuv loop and a way in from other threads. Whatever is made with a Loop belongs to the thread
// that runs it, and must be destroyed before it.
class Loop {
 public:
  using Task = std::function<void()>;

  // Throws std::system_error if the process has no file descriptors left for one.
  Loop();
  // On a loop that the caller runs, and must run once more after this is destroyed.
  explicit Loop(uv_loop_s* borrowed);
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  uv_loop_s* uv() const { return loop_; }

  // Returns after Stop().
  void Run();
  // Any thread. Tasks posted before it still run.
  void Stop();
  // Any thread. Tasks run in order, never inside Post(). Those left at destruction are dropped.
  void Post(Task task);

  // Aborts, unless built with NDEBUG, if another thread is inside Run(). Outside Run() any thread
  // passes, since a loop may be set up on one thread and run on another.
  void AssertOnThread() const;

 private:
  void OpenInbox();
  void RunPosted();

  std::unique_ptr<uv_loop_s> owned_;
  uv_loop_s* loop_;
  UvHandle<uv_async_s> wake_;
  std::atomic<std::thread::id> runner_{std::thread::id()};  // Who is inside Run().
  std::mutex mutex_;
  std::vector<Task> posted_;  // Guarded by mutex_.
};

}  // namespace hotconf
