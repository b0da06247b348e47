#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "base/core/files.h"
#include "base/core/log.h"
#include "base/loop/timer.h"

namespace hotconf {

// Our end of systemd's notify protocol, sd_notify(3). Without $NOTIFY_SOCKET it does nothing. The
// watchdog is fed by a timer on `loop`, so a loop that hangs starves it. Loop thread only.
class ServiceManager {
 public:
  // Takes the protocol's variables out of the environment, so that hooks do not inherit them. Make
  // it before any other thread starts.
  ServiceManager(Loop& loop, Logger logger);

  bool present() const { return socket_.valid(); }

  // Ends the start, or a reload.
  void Ready() { Send("READY=1"); }
  void Reloading();
  void Stopping() { Send("STOPPING=1"); }
  // What `systemctl status` shows. Sent only if it has changed.
  void SetStatus(std::string_view text);

 private:
  void Send(std::string message);
  void Flush();

  Logger logger_;
  std::string address_;  // The bytes of sun_path.
  UniqueFd socket_;
  std::string status_;
  std::deque<std::string> unsent_;  // While the manager's queue is full.
  bool warned_ = false;
  Timer retry_;
  Timer watchdog_;
};

}  // namespace hotconf
