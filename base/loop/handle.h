// Ownership of libuv handles. Includes <uv.h>, so it is for .cc files.
#pragma once

#include <uv.h>

#include <memory>
#include <type_traits>

#include "base/core/result.h"
#include "base/loop/loop.h"

namespace hotconf {

inline Error UvError(std::string_view action, int status) {
  return Error::FromErrno(action, -status);
}

template <typename T>
void CloseHandle<T>::operator()(T* handle) const noexcept {
  handle->data = nullptr;  // Cancelled writes still call back; they must find no owner.
  uv_close(reinterpret_cast<uv_handle_t*>(handle),
           [](uv_handle_t* closed) { delete reinterpret_cast<T*>(closed); });
}

// Adopts the handle only after `init` succeeds: one that never opened must not be closed.
template <typename T, typename... Args>
Result<UvHandle<T>> OpenHandle(int (*init)(uv_loop_t*, T*, Args...), uv_loop_t* loop,
                               std::type_identity_t<Args>... args) {
  auto handle = std::make_unique<T>();
  if (const int status = init(loop, handle.get(), args...); status < 0) {
    return UvError("cannot open an event handle", status);
  }
  return UvHandle<T>(handle.release());
}

}  // namespace hotconf
