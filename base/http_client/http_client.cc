#include "base/http_client/http_client.h"

#include <utility>

#include "base/http_client/multi.h"

namespace hotconf::net {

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
