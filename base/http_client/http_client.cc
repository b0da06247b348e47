#include "base/http_client/http_client.h"

#include <curl/curl.h>

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "base/core/lifetime.h"
#include "base/http_client/transfer.h"
#include "base/loop/fd_watch.h"
#include "base/loop/timer.h"

namespace hotconf::net {

// libcurl's multi interface, driven by a loop's descriptors and a timer. Loop thread only.
class Multi {
 public:
  explicit Multi(Loop& loop) : loop_(loop), timer_(loop) {
    [[maybe_unused]] static const CURLcode kInitialised = curl_global_init(CURL_GLOBAL_DEFAULT);
    const curl_socket_callback on_socket = [](CURL*, curl_socket_t socket, int what, void* self,
                                              void*) {
      static_cast<Multi*>(self)->WatchSocket(socket, what);
      return 0;
    };
    const curl_multi_timer_callback on_timer = [](CURLM*, long milliseconds, void* self) {
      static_cast<Multi*>(self)->SetTimer(milliseconds);
      return 0;
    };
    multi_ = curl_multi_init();
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
  }
  Multi(const Multi&) = delete;
  Multi& operator=(const Multi&) = delete;
  ~Multi() {
    while (!entries_.empty()) Remove(entries_.begin()->first);
    curl_multi_cleanup(multi_);
  }

  Call Start(Request request, HttpClient::OnData on_data, HttpClient::Done done) {
    const uint64_t id = next_id_++;
    auto transfer = std::make_unique<Transfer>(std::move(request), on_data != nullptr);
    if (const Result<void> configured = transfer->Configure(); configured.ok()) {
      curl_multi_add_handle(multi_, transfer->handle());
      SendNow();
    } else {
      loop_.Post(lifetime_.Guard([this, id, error = configured.error()] {
        if (const std::optional<Entry> entry = Remove(id)) entry->done(error);
      }));
    }
    entries_[id] = {std::move(transfer), std::move(on_data), std::move(done)};
    return Call(lifetime_.Guard([this, id] { Remove(id); }));
  }

 private:
  struct Entry {
    std::unique_ptr<Transfer> transfer;
    HttpClient::OnData on_data;
    HttpClient::Done done;
    std::optional<CURLcode> ended;
  };

  // So that a request does not wait for whatever else this turn of the loop does. No callback may
  // run inside Start(), so what comes of it is collected later.
  void SendNow() {
    int running = 0;
    curl_multi_socket_action(multi_, CURL_SOCKET_TIMEOUT, 0, &running);
    // A connection within the machine is open by the time that connect() returns.
    if (const curl_socket_t socket = std::exchange(connecting_, CURL_SOCKET_BAD);
        sockets_.contains(socket)) {
      curl_multi_socket_action(multi_, socket, 0, &running);
    }
    loop_.Post(lifetime_.Guard([this] { Collect(); }));
  }

  void WatchSocket(curl_socket_t socket, int what) {
    const FdWatch::Events wanted{.readable = (what & CURL_POLL_IN) != 0,
                                 .writable = (what & CURL_POLL_OUT) != 0};
    if (what == CURL_POLL_REMOVE) {
      sockets_.erase(socket);
    } else if (const auto known = sockets_.find(socket); known != sockets_.end()) {
      known->second->Want(wanted);
    } else {
      auto watch = FdWatch::Open(loop_, socket, wanted, [this, socket](FdWatch::Events ready) {
        Act(socket,
            (ready.readable ? CURL_CSELECT_IN : 0) | (ready.writable ? CURL_CSELECT_OUT : 0));
      });
      // A socket that cannot be watched leaves its request to time out.
      if (watch.ok()) sockets_[socket] = *std::move(watch);
      if (wanted.writable) connecting_ = socket;
    }
  }

  void SetTimer(long milliseconds) {
    if (milliseconds < 0) {
      timer_.Stop();
      return;
    }
    timer_.Start(std::chrono::milliseconds(milliseconds), [this] {
      Act(CURL_SOCKET_TIMEOUT, 0);
      // The loop's clock is coarser. Woken early, libcurl does nothing and does not ask again.
      long remaining = -1;
      curl_multi_timeout(multi_, &remaining);
      SetTimer(remaining);
    });
  }

  void Act(curl_socket_t socket, int events) {
    int count = 0;
    curl_multi_socket_action(multi_, socket, events, &count);
    Collect();
  }

  void Collect() {
    int count = 0;
    std::map<CURL*, CURLcode> ended;
    while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
      ended[message->easy_handle] = message->data.result;
    }
    std::vector<uint64_t> ids;  // A callback may add and remove entries.
    for (auto& [id, entry] : entries_) {
      const auto found = ended.find(entry.transfer->handle());
      if (found != ended.end()) entry.ended = found->second;
      if (entry.ended || entry.on_data) ids.push_back(id);
    }
    for (const uint64_t id : ids) Deliver(id);
  }

  void Deliver(uint64_t id) {
    const auto found = entries_.find(id);
    if (found == entries_.end()) return;
    const std::optional<CURLcode> ended = found->second.ended;
    if (const std::optional<std::string> bytes = found->second.transfer->TakeStreamed()) {
      const HttpClient::OnData on_data = found->second.on_data;  // It may cancel the request.
      on_data(*bytes);
    }
    if (!ended) return;
    if (const std::optional<Entry> entry = Remove(id)) entry->done(entry->transfer->Finish(*ended));
  }

  // Nothing if the request has already been removed.
  std::optional<Entry> Remove(uint64_t id) {
    auto node = entries_.extract(id);
    if (node.empty()) return std::nullopt;
    curl_multi_remove_handle(multi_, node.mapped().transfer->handle());
    return std::move(node.mapped());
  }

  Loop& loop_;
  Timer timer_;
  std::map<curl_socket_t, std::unique_ptr<FdWatch>> sockets_;
  curl_socket_t connecting_ = CURL_SOCKET_BAD;  // The newest that began by waiting to write.
  uint64_t next_id_ = 0;
  std::map<uint64_t, Entry> entries_;
  CURLM* multi_ = nullptr;
  Lifetime lifetime_;
};

HttpClient::HttpClient(Loop& loop) : loop_(loop) {}

HttpClient::~HttpClient() = default;

Call HttpClient::Send(Request request, Done done) {
  return Stream(std::move(request), nullptr, std::move(done));
}

Call HttpClient::Stream(Request request, OnData on_data, Done done) {
  if (!multi_) multi_ = std::make_unique<Multi>(loop_);
  return multi_->Start(std::move(request), std::move(on_data), std::move(done));
}

}  // namespace hotconf::net
