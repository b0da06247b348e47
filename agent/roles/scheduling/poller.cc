#include "agent/roles/scheduling/poller.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "agent/roles/scheduling/answers.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::telemetry {
namespace {

constexpr std::string_view kMetricsGroup = "/apis/custom.metrics.k8s.io";

}  // namespace

// Metrics are subresources of Nodes, and RBAC has no way to say all of those but every resource.
// An agent file that names a Prometheus is taken to have a query for each.
void Poller::AddRights(const Options& options, kube::Rights& rights) {
  if (options.prometheus.url.empty()) rights.Add({"get"}, fmt::format("{}/*/*", kMetricsGroup));
}

Poller::Poller(Loop& loop, net::HttpClient& http, kube::Client* kube, Logger logger,
               std::function<void(bool)> on_fetch)
    : loop_(loop),
      http_(http),
      kube_(kube),
      logger_(logger),
      on_fetch_(std::move(on_fetch)),
      worker_(loop) {}

void Poller::Configure(const Options& options) {
  if (options == options_) return;
  options_ = options;
  Reconcile();
  for (Entry& entry : metrics_) Schedule(entry, {});
}

void Poller::Want(std::vector<std::string> names) {
  wanted_ = std::move(names);
  Reconcile();
}

void Poller::Reconcile() {
  const auto count = static_cast<ptrdiff_t>(std::min(wanted_.size(), options_.max_metrics));
  const std::set<std::string> kept(wanted_.begin(), wanted_.begin() + count);
  std::erase_if(metrics_, [&kept](const Entry& entry) { return !kept.contains(entry.first); });
  for (const std::string& name : kept) {
    const auto [entry, added] = metrics_.try_emplace(name, loop_);
    if (added) Schedule(*entry, {});
  }
}

void Poller::Schedule(Entry& entry, Duration delay) {
  Metric& metric = entry.second;
  metric.call.Cancel();
  metric.fetch.Reset();
  metric.timer.Start(delay, [this, &entry] { Fetch(entry); });
}

void Poller::Fetch(Entry& entry) {
  entry.second.started_at = Clock::now();
  const auto& queries = options_.prometheus.queries;
  if (const auto query = queries.find(entry.first); query != queries.end()) {
    QueryPrometheus(entry, query->second);
  } else if (kube_ == nullptr) {
    Finish(entry, Error{"has no source; give it a query under extender.metrics.prometheus.queries, "
                        "or add `kubernetes` to the agent file for the custom metrics API"});
  } else if (entry.second.version.empty()) {
    DiscoverVersion(entry);
  } else {
    QueryCustomMetrics(entry);
  }
}

void Poller::QueryPrometheus(Entry& entry, const std::string& query) {
  const PrometheusOptions& prometheus = options_.prometheus;
  net::Request request{.url = prometheus.url + "/api/v1/query?query=" + UrlEncode(query),
                       .timeout = options_.timeout,
                       .max_bytes = options_.response_bytes,
                       .tls = prometheus.tls};
  if (!prometheus.token_file.empty()) {
    const Result<std::string> token = net::ReadTokenFile(prometheus.token_file);
    if (!token.ok()) return Finish(entry, token.error());
    request.headers.emplace_back("Authorization", "Bearer " + *token);
  }
  entry.second.call = http_.Send(std::move(request), [this, &entry](Result<net::Response> answer) {
    if (!answer.ok()) return Finish(entry, answer.error());
    Decode(entry, [response = *std::move(answer), label = options_.prometheus.node_label] {
      return DecodePrometheusAnswer(response, label, WallNow());
    });
  });
}

void Poller::DiscoverVersion(Entry& entry) {
  GetFromApi(entry, std::string(kMetricsGroup), [this, &entry](const std::string& body) {
    const Result<std::string> version = ChooseMetricsVersion(body);
    if (!version.ok()) return Finish(entry, version.error());
    entry.second.version = *version;
    QueryCustomMetrics(entry);
  });
}

void Poller::QueryCustomMetrics(Entry& entry) {
  const std::string path =
      fmt::format("{}/{}/nodes/*/{}", kMetricsGroup, entry.second.version, UrlEncode(entry.first));
  GetFromApi(entry, path, [this, &entry](std::string body) {
    Decode(entry, [text = std::move(body)] { return DecodeMetricValueList(text, WallNow()); });
  });
}

void Poller::GetFromApi(Entry& entry, const std::string& path,
                        std::function<void(std::string)> then) {
  auto done = [this, &entry, next = std::move(then)](Result<kube::ApiResponse> answer) {
    if (!answer.ok()) return Finish(entry, answer.error());
    if (answer->ok()) return next(std::move(answer->body));
    Error refusal = kube::RefusalError(*answer);
    if (refusal.code == ErrorCode::kNotFound) {
      refusal.message =
          "the custom metrics API does not serve it; install an adapter that does, or give it a "
          "query under extender.metrics.prometheus.queries";
    }
    Finish(entry, refusal);
  };
  entry.second.call = kube_->Send({.path = path, .timeout = options_.timeout}, std::move(done));
}

void Poller::Decode(Entry& entry, std::function<Result<Series>()> decode) {
  worker_.Submit(std::move(decode), entry.second.fetch.Guard([this, &entry](Result<Series> series) {
    Finish(entry, std::move(series));
  }));
}

void Poller::Finish(Entry& entry, Result<Series> fetched) {
  auto& [name, metric] = entry;
  if (fetched.ok() && fetched->empty()) fetched = Error{"no node has a value"};
  const bool was_failing = metric.error.has_value();
  if (fetched.ok()) {
    metric.series = std::make_shared<const Series>(*std::move(fetched));
    metric.fetched_at = WallNow();
    metric.error.reset();
    if (was_failing) logger_.Info("metric fetched again", {{"metric", name}});
  } else {
    metric.error = fetched.error();
    metric.version.clear();
    ++metric.failures;
    if (!was_failing) {
      logger_.Warn("cannot fetch metric", {{"metric", name}, {"error", metric.error->ToString()}});
    }
  }
  const bool problems_changed = was_failing != metric.error.has_value();
  Schedule(entry, std::max<Duration>(metric.started_at + options_.interval - Clock::now(), {}));
  on_fetch_(problems_changed);
}

std::shared_ptr<const MetricTable> Poller::Table() const {
  auto table = std::make_shared<MetricTable>();
  table->max_age = options_.max_age;
  for (const std::string& name : wanted_) {
    const auto metric = metrics_.find(name);
    if (metric != metrics_.end() && metric->second.series) {
      table->series.emplace(name, metric->second.series);
    } else if (metric == metrics_.end() ||
               Clock::now() - metric->second.wanted_at > options_.max_age) {
      table->overdue.insert(name);
    }
  }
  return table;
}

Errors Poller::problems() const {
  Errors problems;
  for (const auto& [name, metric] : metrics_) {
    if (metric.error) {
      problems.push_back({metric.error->ToString(), metric.error->code, "metric " + name});
    }
  }
  if (wanted_.size() > metrics_.size()) {
    problems.push_back({fmt::format("policies name {} metrics, and only {} are fetched; raise "
                                    "extender.metrics.maxMetrics",
                                    wanted_.size(), metrics_.size()),
                        ErrorCode::kLimit});
  }
  return problems;
}

Json Poller::Describe() const {
  Json all = Json::array();
  for (const auto& [name, metric] : metrics_) {
    all.push_back({
        {"name", name},
        {"from", options_.prometheus.queries.contains(name) ? "prometheus" : "customMetrics"},
        {"nodes", metric.series ? metric.series->size() : 0},
        {"fetchedAt", metric.series ? Json(FormatTime(metric.fetched_at)) : Json()},
        {"error", metric.error ? Json(metric.error->ToString()) : Json()},
    });
  }
  return all;
}

void Poller::Measure(Metrics& metrics) const {
  for (const auto& [name, metric] : metrics_) {
    const Metrics::Labels labels = {{"metric", name}};
    metrics.Counter("hotconf_extender_metric_fetch_failures_total",
                    "Fetches of a node metric that failed or were empty.",
                    static_cast<double>(metric.failures), labels);
    metrics.Gauge("hotconf_extender_metric_last_fetch_timestamp_seconds",
                  "When a node metric was last fetched, or 0.",
                  Seconds(metric.fetched_at.time_since_epoch()), labels);
  }
}

}  // namespace hotconf::telemetry
