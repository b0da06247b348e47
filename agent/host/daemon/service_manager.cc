#include "agent/host/daemon/service_manager.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdlib>

#include "base/core/text.h"
#include "base/document/scalars.h"

namespace hotconf {
namespace {

using std::chrono::microseconds;

constexpr auto kResendDelay = std::chrono::milliseconds(50);
// systemd ignores a message of more than 4096 bytes.
constexpr size_t kMaxStatusBytes = 1000;

std::string TakeVariable(const char* name) {
  const char* found = std::getenv(name);
  std::string value = found != nullptr ? found : "";
  unsetenv(name);
  return value;
}

// Zero if the watchdog is off, or meant for another process.
microseconds TakeWatchdogTimeout() {
  const Result<int64_t> timeout = ParseInt64(TakeVariable("WATCHDOG_USEC"));
  const std::string pid = TakeVariable("WATCHDOG_PID");
  const bool ours = pid.empty() || pid == std::to_string(getpid());
  const bool usable = timeout.ok() && *timeout < Duration::max() / microseconds(1);
  return microseconds(ours && usable ? *timeout : 0);
}

// systemd also ignores a status that is not UTF-8.
std::string StatusText(std::string_view text) {
  return std::string(Utf8Prefix(Printable(text), kMaxStatusBytes));
}

}  // namespace

ServiceManager::ServiceManager(Loop& loop, Logger logger)
    : logger_(logger), address_(TakeVariable("NOTIFY_SOCKET")), retry_(loop), watchdog_(loop) {
  const microseconds watchdog = TakeWatchdogTimeout();
  if (address_.empty()) return;
  const bool abstract = address_.starts_with('@');
  if (!(abstract || address_.starts_with('/')) || address_.size() > sizeof(sockaddr_un::sun_path)) {
    logger_.Warn("NOTIFY_SOCKET is not the address of a Unix socket", {{"value", address_}});
    return;
  }
  if (abstract) address_.front() = '\0';
  socket_ = UniqueFd(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (watchdog > microseconds::zero()) {
    watchdog_.Repeat(watchdog / 2, [this] { Send("WATCHDOG=1"); });
  }
}

void ServiceManager::Reloading() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();  // CLOCK_MONOTONIC
  Send(fmt::format("RELOADING=1\nMONOTONIC_USEC={}", now / microseconds(1)));
}

void ServiceManager::SetStatus(std::string_view text) {
  if (std::exchange(status_, text) != text) Send("STATUS=" + StatusText(text));
}

void ServiceManager::Send(std::string message) {
  if (!present()) return;
  // Only the newest message of each kind matters, which bounds the queue.
  const std::string kind = message.substr(0, message.find('=') + 1);
  std::erase_if(unsent_, [&kind](const std::string& old) { return old.starts_with(kind); });
  unsent_.push_back(std::move(message));
  Flush();
}

void ServiceManager::Flush() {
  sockaddr_un to{.sun_family = AF_UNIX};
  address_.copy(to.sun_path, sizeof(to.sun_path));
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + address_.size());
  for (; !unsent_.empty(); unsent_.pop_front()) {
    const std::string& message = unsent_.front();
    const ssize_t sent = sendto(socket_.get(), message.data(), message.size(), MSG_NOSIGNAL,
                                reinterpret_cast<const sockaddr*>(&to), length);
    if (sent >= 0) continue;
    if (errno == EAGAIN) return retry_.Start(kResendDelay, [this] { Flush(); });
    const Error failure = Error::FromErrno("cannot write to NOTIFY_SOCKET", errno);
    if (!std::exchange(warned_, true)) logger_.Warn(failure.message);
  }
}

}  // namespace hotconf
