// Private to this folder: includes <curl/curl.h>.
#pragma once

#include <curl/curl.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "base/core/lifetime.h"
#include "base/http_client/http_client.h"
#include "base/http_client/transfer.h"
#include "base/loop/fd_watch.h"
#include "base/loop/timer.h"

namespace hotconf::net {

// libcurl's multi interface, driven by a loop's descriptors and a timer. Loop thread only.
class Multi {
 public:
  explicit Multi(Loop& loop);
  Multi(const Multi&) = delete;
  Multi& operator=(const Multi&) = delete;
  ~Multi();

  Call Start(Request request, HttpClient::OnData on_data, HttpClient::Done done);

 private:
  struct Entry {
    std::unique_ptr<Transfer> transfer;
    HttpClient::OnData on_data;
    HttpClient::Done done;
    std::optional<CURLcode> ended;
  };

  void SendNow();
  void WatchSocket(curl_socket_t socket, int what);
  void SetTimer(long milliseconds);
  void Act(curl_socket_t socket, int events);
  void Collect();
  void Deliver(uint64_t id);
  // Nothing if the request has already been removed.
  std::optional<Entry> Remove(uint64_t id);

  Loop& loop_;
  Timer timer_;
  std::map<curl_socket_t, std::unique_ptr<FdWatch>> sockets_;
  curl_socket_t connecting_ = CURL_SOCKET_BAD;  // The newest that began by waiting to write.
  uint64_t next_id_ = 0;
  std::map<uint64_t, Entry> entries_;
  CURLM* multi_ = nullptr;
  Lifetime lifetime_;
};

}  // namespace hotconf::net
