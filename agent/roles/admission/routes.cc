#include "agent/roles/admission/routes.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/roles/admission/review_parser.h"
#include "agent/roles/admission/ruling.h"

namespace hotconf::admission {
namespace {

constexpr std::string_view kMutatePath = "/admit/tolerations/mutate";
constexpr std::string_view kValidatePath = "/admit/tolerations/validate";
constexpr std::string_view kConfigMapsPath = "/admit/configmaps";

std::optional<http::Response> ScreenHead(const http::Request& head,
                                         const std::vector<std::string>& routes) {
  if (std::ranges::find(routes, head.path) == routes.end()) {
    return http::TextResponse(404, fmt::format("no such route; try {}", fmt::join(routes, ", ")));
  }
  if (head.method == "POST") return std::nullopt;
  http::Response refusal = http::TextResponse(405, "POST an AdmissionReview");
  refusal.headers.emplace_back("Allow", "POST");
  return refusal;
}

// One thread's parser and snapshot.
class ReviewHandler {
 public:
  explicit ReviewHandler(const Webhooks& webhooks)
      : webhooks_(webhooks), snapshots_(webhooks.store) {}

  void Handle(const http::ExchangePtr& exchange) {
    if (const Result<void> taken = Take(exchange); !taken.ok()) {
      exchange->Reply(http::TextResponse(400, taken.error().message));
    }
  }

 private:
  Result<void> Take(const http::ExchangePtr& exchange) {
    Result<Review> review = parser_.Parse(exchange->request().body);
    if (!review.ok()) return review.error();
    const std::string& path = exchange->request().path;
    if (path == kConfigMapsPath) return TakeConfigMap(exchange, *std::move(review));
    return TakePod(exchange, path == kMutatePath ? Webhook::kMutate : Webhook::kValidate,
                   *std::move(review));
  }

  Result<void> TakePod(const http::ExchangePtr& exchange, Webhook webhook, Review review) {
    const bool writes =
        review.operation == Operation::kCreate || review.operation == Operation::kUpdate;
    if (review.core_resource != "pods" || !writes) return Allow(*exchange, webhook, review);
    Result<std::optional<Pod>> read = parser_.ReadPod();
    if (!read.ok()) return read.error();
    std::optional<Pod>& pod = *read;
    if (!pod) {
      webhooks_.logger.Error("expected a Pod, so the object is allowed untouched",
                             {{"namespace", review.ns}, {"name", review.name}});
      return Allow(*exchange, webhook, review);
    }
    webhooks_.tolerations->Handle(exchange, {webhook, std::move(review), *std::move(pod)},
                                  *snapshots_.Current());
    return {};
  }

  Result<void> TakeConfigMap(const http::ExchangePtr& exchange, Review review) {
    if (review.core_resource != "configmaps" || review.operation == Operation::kOther) {
      return Allow(*exchange, Webhook::kConfigMaps, review);
    }
    const bool deleted = review.operation == Operation::kDelete;
    Result<Proposal> proposal =
        guard::ReadProposal(deleted ? parser_.OldObjectJson() : parser_.ObjectJson(),
                            {kConfigMapKind, review.ns, review.name}, deleted);
    if (!proposal.ok()) return proposal.error();
    webhooks_.config_maps.Handle(exchange, std::move(review), *std::move(proposal));
    return {};
  }

  Result<void> Allow(http::Exchange& exchange, Webhook webhook, const Review& review) const {
    webhooks_.decisions.Send(exchange, webhook, review, {});
    return {};
  }

  const Webhooks webhooks_;
  SnapshotReader snapshots_;
  ReviewParser parser_;
};

}  // namespace

http::Service MakeService(const Webhooks& webhooks) {
  std::vector<std::string> routes;
  if (webhooks.tolerations != nullptr) {
    routes = {std::string(kMutatePath), std::string(kValidatePath)};
  }
  routes.emplace_back(kConfigMapsPath);
  return {.routes = routes,
          .make_handler = http::PerThread<ReviewHandler>(webhooks),
          .screen = [routes](const http::Request& head, size_t /*body_limit*/) {
            return ScreenHead(head, routes);
          }};
}

}  // namespace hotconf::admission
