#include "agent/roles/admission/config_map_webhook.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "agent/roles/admission/ruling.h"
#include "base/core/text.h"

namespace hotconf::admission {
namespace {

Answer AnswerFor(const std::vector<Preview>& previews, const ObjectId& edited) {
  guard::Ruling ruling;
  for (const Preview& preview : previews) guard::AddPreview(preview, edited, ruling);
  Answer answer{.warnings = ruling.warnings};
  if (ruling.errors.empty()) return answer;
  std::string message = fmt::format("this edit would make the configuration invalid ({} error{}):",
                                    ruling.errors.size(), ruling.errors.size() == 1 ? "" : "s");
  for (const Error& error : ruling.errors) message += "\n  " + Printable(error.ToString());
  answer.denial = Denial{.message = std::move(message)};
  return answer;
}

}  // namespace

struct ConfigMapWebhook::Hearing {
  http::ExchangePtr exchange;
  Review review;
  Proposal proposal;
  std::vector<Preview> previews;  // In the order of the agents, so that the answer is stable.
  size_t heard = 0;
};

void ConfigMapWebhook::SetGuards(const std::vector<guard::GuardSpec>& specs) {
  std::vector<Guarded> earlier = std::exchange(guarded_, {});
  for (const guard::GuardSpec& spec : specs) {
    const auto same = std::ranges::find_if(
        earlier, [&spec](const Guarded& other) { return other.agent && other.spec.SameAs(spec); });
    guarded_.push_back({spec, same != earlier.end()
                                  ? std::move(same->agent)
                                  : std::make_unique<guard::GuardedAgent>(host_, spec)});
  }
}

void ConfigMapWebhook::Handle(const http::ExchangePtr& exchange, Review review, Proposal proposal) {
  const auto hearing =
      std::make_shared<Hearing>(Hearing{exchange, std::move(review), std::move(proposal)});
  host_.loop.Post(lifetime_.Guard([this, hearing] { Judge(hearing); }));
}

void ConfigMapWebhook::Judge(const std::shared_ptr<Hearing>& hearing) {
  const auto heard_as = [&](size_t agent) {
    return lifetime_.Guard([this, hearing, agent](const Preview& preview) {
      hearing->previews[agent] = preview;
      if (++hearing->heard < hearing->previews.size()) return;
      decisions_.Send(*hearing->exchange, Webhook::kConfigMaps, hearing->review,
                      AnswerFor(hearing->previews, hearing->proposal.object->id));
    });
  };
  hearing->previews.resize(1 + guarded_.size());
  host_.engine.preview(hearing->proposal, heard_as(0));
  for (size_t i = 0; i < guarded_.size(); ++i) {
    guarded_[i].agent->Preview(hearing->proposal, heard_as(i + 1));
  }
}

RoleHealth ConfigMapWebhook::health() const {
  RoleHealth health;
  for (const Guarded& guarded : guarded_) health.Add(guarded.agent->health(guarded.spec.name));
  return health;
}

}  // namespace hotconf::admission
