#include "base/http_server/server.h"

#include <system_error>
#include <utility>

#include "base/http_server/inbox.h"
#include "base/http_server/listener.h"
#include "base/http_server/time_slice.h"
#include "base/loop/thread.h"

namespace hotconf::http {

Result<std::unique_ptr<Server>> Server::Start(Loop& loop, Log& log, const ServerOptions& options,
                                              Service service, std::function<void()> changed) {
  std::unique_ptr<Server> server(new Server(loop));
  try {
    if (options.own_thread) server->own_loop_ = std::make_unique<Loop>();
    server->listener_ =
        std::make_unique<Listener>(server->serving_loop(), log.Get("http"), options,
                                   std::move(service), server->OnOwnersLoop(std::move(changed)));
    Result<Address> address = server->listener_->Open();
    if (!address.ok()) {
      Error error = address.error();
      error.key = options.name;
      return error;
    }
    server->address_ = *std::move(address);
    if (options.own_thread) {
      server->thread_ = StartThread([&own = *server->own_loop_, prompt = options.prompt] {
        if (prompt) AskForShortSlices();
        own.Run();
      });
    }
  } catch (const std::system_error& error) {
    return Error{.message = error.what(), .code = ErrorCode::kUnavailable, .key = options.name};
  }
  return server;
}

Server::Server(Loop& loop) : loop_(loop) {}

Server::~Server() {
  if (!thread_.joinable()) return;
  own_loop_->Stop();
  thread_.join();
}

void Server::Reconfigure(const ServerOptions& options) {
  listener_->inbox()->Post([options](Listener& listener) { listener.Reconfigure(options); });
}

Errors Server::problems() const { return listener_->problems(); }

void Server::Measure(Metrics& metrics) const {
  listener_->statistics().Measure(metrics, listener_->inbox()->buffered());
}

void Server::Stop(std::function<void()> done) {
  listener_->inbox()->Post(
      [stopped = OnOwnersLoop(std::move(done))](Listener& listener) { listener.Stop(stopped); });
}

std::function<void()> Server::OnOwnersLoop(std::function<void()> callback) const {
  if (!callback) return [] {};
  return [&loop = loop_, guarded = lifetime_.Guard(std::move(callback))] { loop.Post(guarded); };
}

}  // namespace hotconf::http
