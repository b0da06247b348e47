// Private to this folder: includes <curl/curl.h>.
#pragma once

#include <curl/curl.h>

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/core/result.h"
#include "base/http_client/message.h"
#include "base/http_client/url.h"

namespace hotconf::net {

// One request as a libcurl easy handle. It only collects what arrives: libcurl forbids most calls
// from inside its callbacks, so the user's own run afterwards.
class Transfer {
 public:
  Transfer(Request request, bool streamed);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  CURL* handle() const { return easy_.get(); }
  Result<void> Configure();

  // What a streamed 2xx answer has brought since the last call. Its head alone gives "".
  std::optional<std::string> TakeStreamed();
  Result<Response> Finish(CURLcode code);

 private:
  struct FreeList {
    void operator()(curl_slist* list) const { curl_slist_free_all(list); }
  };
  using List = std::unique_ptr<curl_slist, FreeList>;

  static void Append(List& list, const std::string& item);
  template <typename T>
  void Set(CURLoption option, T value);
  Result<void> SetTarget(const Endpoint& endpoint);
  Result<void> SetHeaders();
  Result<void> SetPem(CURLoption option, const Pem& pem, std::string_view what);
  Result<void> SetTls();
  Result<void> SetProxyTls();
  void SetBody();
  void SetReceivers();

  void OnHeaderLine(std::string_view line);
  bool OnBody(std::string_view bytes);
  bool streaming() const { return streamed_ && response_.ok(); }
  std::string Explain(CURLcode code) const;

  const Request request_;
  const bool streamed_;
  Response response_;
  bool has_news_ = false;  // For TakeStreamed().
  bool too_large_ = false;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  List headers_;
  List connect_to_;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_;  // Points into the members above.
};

}  // namespace hotconf::net
