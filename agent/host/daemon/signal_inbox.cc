#include "agent/host/daemon/signal_inbox.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <utility>

namespace hotconf {

Result<void> SignalInbox::Open(Loop& loop, Callback callback) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal :
       {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGPWR}) {
    sigaddset(&signals, signal);
  }
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  fd_ = UniqueFd(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
  if (!fd_.valid()) return Error::FromErrno("cannot take signals", errno);
  auto watch = FdWatch::Open(loop, fd_.get(), {.readable = true},
                             [this, tell = std::move(callback)](FdWatch::Events) {
                               signalfd_siginfo info{};
                               while (read(fd_.get(), &info, sizeof(info)) > 0) {
                                 tell(static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL);
                               }
                             });
  if (!watch.ok()) return watch.error();
  watch_ = *std::move(watch);
  return {};
}

}  // namespace hotconf
