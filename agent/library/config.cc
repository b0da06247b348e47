#include "hotconf/config.h"

#include "agent/library/session.h"

namespace hotconf {

Subscription& Subscription::operator=(Subscription&& other) noexcept {
  if (this == &other) return *this;
  Cancel();
  subscriber_ = std::move(other.subscriber_);
  return *this;
}

void Subscription::Cancel() {
  if (const auto subscriber = std::exchange(subscriber_, nullptr)) subscriber->Cancel();
}

Config::Config(const ConfigOptions& options)
    : session_(std::make_unique<library::Session>(options, generation_)) {
  if (options.start_timeout > Duration::zero()) session_->AwaitStart(options.start_timeout);
}

Config::~Config() = default;

ConfigSnapshot Config::Current() const { return ConfigSnapshot(session_->Current()); }

ConfigStatus Config::Status() const { return session_->Status(); }

Subscription Config::Subscribe(std::vector<std::string> keys, Callback callback) {
  const auto subscriber =
      std::make_shared<library::Subscriber>(std::move(keys), std::move(callback));
  Subscription subscription(subscriber);
  // In this order, a change that comes in between is offered twice rather than never.
  session_->Add(subscriber);
  subscriber->Offer(session_->Current());
  return subscription;
}

void Config::Reload() { session_->Reload(); }

}  // namespace hotconf
