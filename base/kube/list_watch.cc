#include "base/kube/list_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/core/text.h"

namespace hotconf::kube {
namespace {

using std::chrono_literals::operator""s;

// Up to this size, decoding on the loop costs about as much as the trip to the worker.
constexpr size_t kInlineBytes = 128 * kKiB;
constexpr double kRelistJitter = 0.2;

// Calls `done(decode(bytes))`: at once if they are few, and otherwise after a turn on the worker.
template <typename Decode, typename Done>
void DecodeBySize(Worker& worker, std::string bytes, Decode decode, Done done) {
  if (bytes.size() <= kInlineBytes) return done(decode(bytes));
  worker.Submit([text = std::move(bytes), run = std::move(decode)] { return run(text); },
                std::move(done));
}

// From 80% of `longest` to all of it, in the whole seconds that the server takes.
std::chrono::seconds WatchLength(Duration longest) {
  return std::max(1s, std::chrono::floor<std::chrono::seconds>(Jitter(longest * 9 / 10, 1.0 / 9)));
}

}  // namespace

ListWatch::ListWatch(Client& client, Resource resource, Handlers handlers)
    : client_(client),
      resource_(std::move(resource)),
      handlers_(std::move(handlers)),
      page_size_(client.options().page_size),
      backoff_(std::min(client.options().retry_delay, client.options().max_retry_delay),
               client.options().max_retry_delay),
      timer_(client.loop()) {
  List();
}

void ListWatch::Refresh(std::function<void()> done) {
  refreshes_.push_back(std::move(done));
  // Not at once: on_change may call this, in the middle of a step that goes on afterwards.
  client_.loop().Post(lifetime_.Guard([this] { List(); }));
}

void ListWatch::Abandon() {
  attempt_.Reset();
  call_.Cancel();
  timer_.Stop();
  watch_.reset();
  listed_.clear();
}

ApiRequest ListWatch::MakeRequest(std::string_view query, std::string_view metadata_kind) const {
  // The connection of the request just before is known to work. An older one may be half open.
  ApiRequest request{.path = fmt::format("{}?{}", resource_.path, query), .max_idle = 1s};
  if (!resource_.label_selector.empty()) {
    request.path += "&labelSelector=" + UrlEncode(resource_.label_selector);
  }
  if (!resource_.field_selector.empty()) {
    request.path += "&fieldSelector=" + UrlEncode(resource_.field_selector);
  }
  if (resource_.metadata_only) {
    request.accept =
        fmt::format("application/json;as={};g=meta.k8s.io;v=v1,application/json", metadata_kind);
  }
  return request;
}

// With no resourceVersion, a list is the present truth, even after etcd has been restored.
void ListWatch::List() {
  Abandon();
  for (auto& done : std::exchange(refreshes_, {})) answering_.push_back(std::move(done));
  RequestPage("");
}

void ListWatch::RequestPage(std::string_view continue_token) {
  std::string query = fmt::format("limit={}", page_size_);
  if (!continue_token.empty()) query += "&continue=" + UrlEncode(continue_token);
  call_ = client_.Send(MakeRequest(query, "PartialObjectMetadataList"),
                       [this](Result<ApiResponse> answer) { OnListAnswer(std::move(answer)); });
}

void ListWatch::OnListAnswer(Result<ApiResponse> answer) {
  if (!answer.ok() && answer.error().code == ErrorCode::kLimit && page_size_ > 1) {
    page_size_ = std::max<size_t>(1, page_size_ / 4);
    return List();
  }
  if (!answer.ok()) return Fail(answer.error());
  if (answer->status == 404 && resource_.optional) {
    listed_.clear();
    return FinishList(/*absent=*/true);
  }
  // A 410 here offers a token to go on with, but that would mix two moments in one list.
  if (!answer->ok()) return Refused(*answer);
  DecodeBySize(
      client_.worker(), std::move(answer->body),
      [decode = handlers_.decode](std::string_view body) { return DecodePage(body, decode); },
      attempt_.Guard([this](Result<Page> page) { OnPage(std::move(page)); }));
}

void ListWatch::OnPage(Result<Page> page) {
  if (!page.ok()) return Fail(page.error());
  for (Change& item : page->items) {
    const auto known = objects_.find(item.key);
    if (known != objects_.end() && handlers_.same(known->second.get(), item.object.get())) {
      item.object = known->second;
    }
    listed_.insert_or_assign(std::move(item.key), std::move(item.object));
  }
  if (!page->continue_token.empty()) return RequestPage(page->continue_token);
  version_ = std::move(page->version);
  FinishList(/*absent=*/false);
}

void ListWatch::ReportListed() const {
  for (const auto& [key, before] : objects_) {
    if (!listed_.contains(key)) handlers_.on_object(key, before, nullptr);
  }
  for (const auto& [key, after] : listed_) {
    const auto known = objects_.find(key);
    const Decoded before = known == objects_.end() ? nullptr : known->second;
    if (before != after) handlers_.on_object(key, before, after);
  }
}

void ListWatch::FinishList(bool absent) {
  if (handlers_.on_object) ReportListed();
  const bool objects_changed = !std::exchange(state_.synced, true) || listed_ != objects_;
  objects_ = std::exchange(listed_, {});
  state_.current_at = WallNow();
  relist_at_ = Clock::now() + Jitter(client_.options().relist_interval, kRelistJitter);
  const bool presence_changed = std::exchange(state_.absent, absent) != absent;
  const bool recovered = (absent || !watch_refused_) && ClearFault();
  if (absent) {
    ListLater();
  } else {
    StartWatch();
  }
  if (objects_changed || presence_changed || recovered) handlers_.on_change(objects_changed);
  AnswerRefreshes();
}

void ListWatch::StartWatch() {
  Abandon();
  const ClientOptions& options = client_.options();
  watch_ = Watch{.length = WatchLength(options.watch_timeout)};
  ApiRequest request = MakeRequest(
      fmt::format("watch=true&allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}",
                  UrlEncode(version_), watch_->length.count()),
      "PartialObjectMetadata");
  request.timeout = Duration::zero();
  call_ = client_.Stream(
      std::move(request), [this](std::string_view bytes) { OnWatchData(bytes); },
      [this](Result<ApiResponse> end) {
        timer_.Stop();
        watch_->end = std::move(end);
        DecodeBacklog();
      });
  ExpectWithin(options.request_timeout);
}

// A frozen server and a half-open connection look like a quiet watch, and bookmarks are no
// heartbeat. The one sure sign of life is that the server ends the watch when it was asked to.
void ListWatch::ExpectWithin(Duration deadline) {
  timer_.Start(deadline, [this] {
    Fail({"the API server has gone silent: a watch did not start or end on time",
          ErrorCode::kUnavailable});
  });
}

void ListWatch::OnWatchData(std::string_view bytes) {
  state_.current_at = WallNow();
  if (!watch_->opened) {
    watch_->opened = Clock::now();
    ExpectWithin(watch_->length + client_.options().watch_grace);
    watch_refused_ = false;
    if (ClearFault()) handlers_.on_change(false);
  }
  watch_->lines.Append(bytes);
  if (const size_t limit = client_.options().response_bytes; watch_->lines.size() > limit) {
    return Fail({fmt::format("a watch event, or the backlog of them, is larger than {} bytes; "
                             "raise kubernetes.responseBytes",
                             limit),
                 ErrorCode::kLimit});
  }
  DecodeBacklog();
}

// One batch at a time, so that events apply in order, and all of them before the end.
void ListWatch::DecodeBacklog() {
  if (watch_->decoding) return;
  std::string lines = watch_->lines.TakeLines();
  if (lines.empty()) {
    if (auto end = std::exchange(watch_->end, std::nullopt)) OnWatchEnd(*end);
    return;
  }
  watch_->decoding = true;
  DecodeBySize(
      client_.worker(), std::move(lines),
      [decode = handlers_.decode](std::string_view text) { return DecodeEvents(text, decode); },
      attempt_.Guard([this](EventBatch batch) { OnEvents(std::move(batch)); }));
}

void ListWatch::OnEvents(EventBatch batch) {
  watch_->decoding = false;
  bool changed = false;
  for (Change& change : batch.changes) changed = Apply(std::move(change)) || changed;
  if (!batch.version.empty()) version_ = std::move(batch.version);
  if (changed) handlers_.on_change(true);
  if (batch.expired) {
    client_.logger().Debug("watch expired", {{"path", resource_.path}});
    return ListLater();
  }
  if (batch.error) return Fail(*std::move(batch.error));
  DecodeBacklog();
}

bool ListWatch::Apply(Change change) {
  const auto known = objects_.find(change.key);
  const Decoded before = known == objects_.end() ? nullptr : known->second;
  if (!before && !change.object) return false;
  if (before && change.object && handlers_.same(before.get(), change.object.get())) return false;
  if (handlers_.on_object) handlers_.on_object(change.key, before, change.object);
  if (change.object) {
    objects_.insert_or_assign(std::move(change.key), std::move(change.object));
  } else {
    objects_.erase(known);
  }
  return true;
}

void ListWatch::OnWatchEnd(const Result<ApiResponse>& end) {
  if (watch_->opened) state_.current_at = WallNow();
  if (!end.ok()) return Fail(end.error());
  if (end->status == 410 || (end->status == 404 && resource_.optional)) return ListLater();
  if (!end->ok()) {
    watch_refused_ = true;
    return Refused(*end);
  }
  // An early end is a server that is stopping, or that has dropped us for falling behind. The next
  // one may have a restored etcd behind it, and would accept our version in silence.
  const Clock::time_point now = Clock::now();
  if (now - watch_->started < watch_->length * 0.9 || watch_->lines.size() > 0) return ListLater();
  backoff_.Reset();
  if (now >= relist_at_) return List();
  StartWatch();
}

void ListWatch::Refused(const ApiResponse& response) {
  Fail(RefusalError(response), response.RetryAfter(), response.status == 403);
}

void ListWatch::Fail(Error error, Duration retry_after, bool forbidden) {
  ListLater(retry_after);
  state_.forbidden = forbidden;
  client_.logger().Debug("out of sync", {{"path", resource_.path}, {"error", error.message}});
  if (std::exchange(state_.fault, error) != error) handlers_.on_change(false);
  AnswerRefreshes();
}

void ListWatch::ListLater(Duration at_least) {
  const bool was_steady = watch_ && watch_->opened &&
                          Clock::now() - *watch_->opened >= client_.options().max_retry_delay;
  if (was_steady) backoff_.Reset();
  Abandon();
  timer_.Start(at_least + backoff_.Next(), [this] { List(); });
}

bool ListWatch::ClearFault() {
  state_.forbidden = false;
  return std::exchange(state_.fault, std::nullopt).has_value();
}

void ListWatch::AnswerRefreshes() {
  for (const auto& done : std::exchange(answering_, {})) done();
}

}  // namespace hotconf::kube
