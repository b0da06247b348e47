#include "agent/roles/admission/decisions.h"

#include <cstddef>
#include <utility>

namespace hotconf::admission {
namespace {

constexpr std::array<const char*, 3> kWebhookNames = {"mutate", "validate", "configmaps"};

}  // namespace

void Decisions::Send(http::Exchange& exchange, Webhook webhook, const Review& review,
                     const Answer& answer) {
  Record(webhook, review, answer);
  exchange.Reply(http::JsonResponse(200, ReplyTo(review, answer)));
}

void Decisions::Record(Webhook webhook, const Review& review, const Answer& answer) {
  const auto index = static_cast<size_t>(webhook);
  Counts& counts = counts_[index];
  if (answer.denial) {
    ++counts.denied;
    logger_.Info("request denied", {{"webhook", kWebhookNames[index]},
                                    {"namespace", review.ns},
                                    {"name", review.name},
                                    {"reason", answer.denial->message}});
  } else {
    ++(answer.patch.empty() ? counts.allowed : counts.patched);
  }
}

void Decisions::Measure(Metrics& metrics) const {
  for (size_t i = 0; i < counts_.size(); ++i) {
    for (const auto& [decision, count] : {std::pair("allowed", counts_[i].allowed.load()),
                                          std::pair("patched", counts_[i].patched.load()),
                                          std::pair("denied", counts_[i].denied.load())}) {
      metrics.Counter("hotconf_admission_decisions_total", "Admission reviews answered.",
                      static_cast<double>(count),
                      {{"webhook", kWebhookNames[i]}, {"decision", decision}});
    }
  }
}

}  // namespace hotconf::admission
