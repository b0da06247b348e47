#include "agent/host/reloader/process.h"

#include <malloc.h>

#include <csignal>
#include <utility>

#include "agent/host/admin/exposition.h"
#include "agent/host/version/build_info.h"
#include "agent/roles/reloader/role/controller.h"
#include "base/http_server/server.h"
#include "base/loop/signal_watch.h"

namespace hotconf::reloader {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

constexpr Duration kReviewInterval = 20ms;  // While it starts or stops.
// The chart's probes wait for 5 s.
constexpr Duration kLongestStart = 4s;
constexpr Duration kLongestStop = 5s;

// Small pages, so that a list never holds many objects at once.
kube::ClientOptions ClientOptions() {
  return {.relist_interval = std::chrono::hours(1),
          .max_retry_delay = 5s,
          .event_delay = 0s,
          .page_size = 100,
          .response_bytes = 8 * kMiB,
          .pending_events = 5000};
}

class Process {
 public:
  Process(LogStream& stream, ProcessOptions options)
      : stream_(stream), logger_(stream.log().Get("reloader")), options_(std::move(options)) {}

  ExitCode Run() {
    logger_.Info("Build info: " + BuildInfoLine());
    if (const Result<void> started = Start(); !started.ok()) {
      logger_.Error("cannot start", {{"error", started.error().ToString()}});
      return ExitCode::kFailed;
    }
    loop_.Run();
    return ExitCode::kOk;
  }

 private:
  using Clock = std::chrono::steady_clock;

  Result<void> Start() {
    auto client = kube::Client::Open(loop_, http_, stream_.log(), ClientOptions());
    if (!client.ok()) return client.error();
    client_ = *std::move(client);
    auto server = http::Server::Start(
        loop_, stream_.log(),
        {.name = "metrics",
         .security = http::Security::kPlain,
         .own_thread = false,
         .listen = options_.listen},
        {.routes = {"/live", "/metrics"}, .make_handler = [this]() -> http::Handler {
           return [this](const http::ExchangePtr& exchange) { Serve(exchange); };
         }});
    if (!server.ok()) return server.error();
    server_ = *std::move(server);

    if (options_.role.home.empty()) options_.role.home = client_->default_namespace();
    if (options_.election) {
      if (options_.election->ns.empty()) options_.election->ns = options_.role.home;
      election_.emplace(*client_, logger_, *options_.election, [this] {
        has_competed_ = true;
        Review();
      });
    }
    Review();
    return {};
  }

  bool Leads() const { return !election_ || election_->leading(); }

  // Once it has said no, that controller is done for: a write of its own will never be answered.
  bool MayWrite() {
    if (!deposed_ && !Leads()) {
      deposed_ = true;
      review_.Start({}, [this] { Review(); });
    }
    return !deposed_;
  }

  void Review() {
    if (controller_ && !MayWrite()) {
      controller_.reset();
      logger_.Warn("has lost the Lease, and has stopped acting");
    }
    if (!controller_ && Leads() && !stop_by_) {
      deposed_ = false;
      controller_ = std::make_unique<Controller>(*client_, http_, stream_.log(), options_.role,
                                                 tally_, [this] { return MayWrite(); });
    }
    const bool in_place = controller_ ? controller_->caught_up() : has_competed_;
    if (!started_ && (in_place || Clock::now() >= start_by_)) {
      started_ = true;
      for (const http::ExchangePtr& exchange : std::exchange(early_, {})) Serve(exchange);
    }
    if (stop_by_ && (!controller_ || controller_->idle() || Clock::now() >= *stop_by_)) {
      return Finish();
    }
    review_.Start(!started_ || stop_by_ ? kReviewInterval : 1s, [this] { Review(); });
  }

  // Whoever waits for the first answer and then edits a source expects that edit to count.
  void Serve(const http::ExchangePtr& exchange) {
    if (!started_) return early_.push_back(exchange);
    const std::string& path = exchange->request().path;
    if (path == "/live") {
      return exchange->Reply(deposed_ ? http::TextResponse(500, "the Lease is lost")
                                      : http::TextResponse(200, "alive"));
    }
    if (path != "/metrics") {
      return exchange->Reply(http::TextResponse(404, "the routes are /live and /metrics"));
    }
    exchange->Reply({.content_type = admin::kExpositionType,
                     .body = admin::Expose([this](Metrics& metrics) { Measure(metrics); })});
  }

  void Measure(Metrics& metrics) const {
    tally_.Measure(metrics);
    const Controller::Gauges gauges = controller_ ? controller_->gauges() : Controller::Gauges();
    metrics.Gauge("reloader_workqueue_depth", "Namespaces and workloads that wait their turn",
                  static_cast<double>(gauges.queued), {});
    metrics.Gauge("hotconf_reloader_leader", "1 in the replica that acts", controller_ ? 1 : 0, {});
    const bool degraded = gauges.degraded || (election_ && election_->problem());
    metrics.Gauge("hotconf_reloader_degraded",
                  "1 while something cannot be read, or the state cannot be stored",
                  degraded ? 1 : 0, {});
  }

  void OnStopSignal() {
    stream_.Hurry();
    if (stop_by_) return loop_.Stop();  // Asked twice: wait no longer.
    logger_.Info("stopping");
    stop_by_ = Clock::now() + kLongestStop;
    if (controller_) controller_->Drain();
    Review();
  }

  void Finish() {
    review_.Stop();
    controller_.reset();
    if (!election_) return loop_.Stop();
    // Not from inside a round of the election.
    review_.Start({}, [this] { election_->Resign([this] { loop_.Stop(); }); });
  }

  LogStream& stream_;
  Logger logger_;
  ProcessOptions options_;
  const Clock::time_point start_by_ = Clock::now() + kLongestStart;
  std::optional<Clock::time_point> stop_by_;  // Set once it is stopping.
  bool started_ = false;
  bool has_competed_ = false;
  bool deposed_ = false;  // Until it leads again.
  Tally tally_;
  Loop loop_;
  SignalWatch terminate_{loop_, SIGTERM, [this] { OnStopSignal(); }};
  SignalWatch interrupt_{loop_, SIGINT, [this] { OnStopSignal(); }};
  Timer review_{loop_};
  net::HttpClient http_{loop_};
  std::unique_ptr<kube::Client> client_;
  std::optional<kube::Election> election_;
  std::unique_ptr<Controller> controller_;
  std::vector<http::ExchangePtr> early_;  // Requests that wait for the start.
  std::unique_ptr<http::Server> server_;
};

}  // namespace

ExitCode RunProcess(LogStream& stream, const ProcessOptions& options) {
  // Or the threshold rises with the first page of a list, and pages stay in the heap once freed.
  mallopt(M_MMAP_THRESHOLD, 128 * kKiB);
  return Process(stream, options).Run();
}

}  // namespace hotconf::reloader
