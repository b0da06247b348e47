#include "agent/roles/reloader/role/notifier.h"

#include <fmt/core.h>

#include <utility>

#include "base/core/json.h"

namespace hotconf::reloader {
namespace {

constexpr size_t kMaxQueuedPosts = 2000;
constexpr int kPostAttempts = 4;

net::Request Post(const std::string& url, const char* type, std::string body) {
  return {.method = "POST",
          .url = url,
          .headers = {{"Content-Type", type}},
          .body = std::move(body),
          .timeout = std::chrono::seconds(10),
          .max_bytes = kMiB};
}

}  // namespace

Notifier::Notifier(Loop& loop, net::HttpClient& http, Logger logger)
    : http_(http), logger_(logger), retry_(loop) {}

void Notifier::Alert(const Alerts& alerts, std::string_view text) {
  if (alerts.url.empty()) return;
  const std::string whole =
      alerts.preface.empty() ? std::string(text) : fmt::format("{} : {}", alerts.preface, text);
  Json message;
  if (alerts.sink == "slack") message["attachments"] = Json::array({{{"text", whole}}});
  if (alerts.sink == "teams" || alerts.sink == "gchat") message["text"] = whole;
  net::Request request = message.is_null()
                             ? Post(alerts.url, "text/plain", whole)
                             : Post(alerts.url, "application/json", DumpJson(message));
  request.proxy = alerts.proxy;
  Add(std::move(request));
}

void Notifier::CallWebhook(const std::string& url) {
  Add(Post(url, "application/json", R"({"webhook":"update successful"})"));
}

void Notifier::Add(net::Request request) {
  if (queue_.size() >= kMaxQueuedPosts)
    return logger_.Warn("a webhook call is dropped: too many wait");
  queue_.push_back(std::move(request));
  if (queue_.size() == 1) Send(1);
}

void Notifier::Send(int attempt) {
  call_ = http_.Send(queue_.front(), [this, attempt](const Result<net::Response>& answer) {
    const bool passing = !answer.ok() || answer->status == 429 || answer->status >= 500;
    if (passing && attempt < kPostAttempts) {
      return retry_.Start(std::chrono::seconds(attempt * attempt),
                          [this, attempt] { Send(attempt + 1); });
    }
    if (!answer.ok()) {
      logger_.Warn("a webhook gave no answer");
    } else if (!answer->ok()) {
      logger_.Warn("a webhook refused a call", {{"status", answer->status}});
    }
    queue_.pop_front();
    if (!queue_.empty()) Send(1);
  });
}

}  // namespace hotconf::reloader
