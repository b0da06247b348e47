#include "agent/roles/admission/config_map_webhook.h"

#include <fmt/format.h>

#include <string>
#include <utility>

#include "base/core/text.h"

namespace hotconf::admission {
namespace {

Answer AnswerFor(const guard::Ruling& ruling) {
  Answer answer{.warnings = ruling.warnings};
  if (ruling.errors.empty()) return answer;
  std::string message = fmt::format("this edit would make the configuration invalid ({} error{}):",
                                    ruling.errors.size(), ruling.errors.size() == 1 ? "" : "s");
  for (const Error& error : ruling.errors) message += "\n  " + Printable(error.ToString());
  answer.denial = Denial{.message = std::move(message)};
  return answer;
}

}  // namespace

ConfigMapWebhook::ConfigMapWebhook(const Host& host, Decisions& decisions,
                                   const std::vector<guard::GuardSpec>& guards)
    : loop_(host.loop), decisions_(decisions), guard_(host, guards) {}

void ConfigMapWebhook::Handle(const http::ExchangePtr& exchange, Review review, Proposal proposal) {
  auto answer =
      lifetime_.Guard([this, exchange, asked = std::move(review)](const guard::Ruling& ruling) {
        decisions_.Send(*exchange, Webhook::kConfigMaps, asked, AnswerFor(ruling));
      });
  loop_.Post(lifetime_.Guard(
      [this, edit = std::move(proposal), done = std::move(answer)] { guard_.Judge(edit, done); }));
}

}  // namespace hotconf::admission
