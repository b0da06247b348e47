#include "base/kube/events.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/core/hash.h"
#include "base/core/host.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::kube {
namespace {

constexpr size_t kMaxNoteBytes = 1024;  // The API server's limit.
// The object's versions that the Event has counted, newest first, so that each counts once however
// many agents meet it, and in whatever order.
constexpr std::string_view kCountedVersions = "hotconf/counted-versions";
constexpr size_t kMaxCountedVersions = 16;
constexpr std::string_view kCountedBy = "hotconf/counted-by";  // The instance that counted last.

std::string CutNote(std::string_view note) {
  // Through JSON, bytes that are not UTF-8 take the length that the server will see.
  std::string text = ParseJson(DumpJson(Json(note)))->get<std::string>();
  if (text.size() <= kMaxNoteBytes) return text;
  return std::string(Utf8Prefix(text, kMaxNoteBytes - 3)) + "...";
}

std::string EventName(const ObjectReference& object, std::string_view reason,
                      std::string_view note) {
  std::string stem = object.name.substr(0, 200);
  stem.erase(stem.find_last_not_of(".-") + 1);
  const std::string digest = Digest().Add(object.uid).Add(reason).Add(note).Finish();
  return stem + "." + digest.substr(digest.size() - 16);
}

std::string EventsPath(EventGroup group, const std::string& ns) {
  const std::string root = group == EventGroup::kCore ? "/api/v1" : "/apis/events.k8s.io/v1";
  return root + "/namespaces/" + UrlEncode(ns) + "/events";
}

}  // namespace

void EventRecorder::AddRights(const std::string& ns, Rights& rights) {
  rights.Add({"create", "patch"}, EventsPath(EventGroup::kEvents, ns));
}

EventRecorder::EventRecorder(Client& client, Log& log, EventGroup group)
    : client_(client),
      logger_(log.Get("kubernetes")),
      group_(group),
      instance_(NewInstanceName()),
      timer_(client.loop()) {}

void EventRecorder::Warn(const ObjectReference& object, std::string_view reason,
                         std::string_view note) {
  Add("Warning", object, reason, note);
}

void EventRecorder::Inform(const ObjectReference& object, std::string_view reason,
                           std::string_view note) {
  Add("Normal", object, reason, note);
}

void EventRecorder::Add(std::string_view type, const ObjectReference& object,
                        std::string_view reason, std::string_view note) {
  Pending event{
      .type = type, .object = object, .reason = std::string(reason), .note = CutNote(note)};
  event.name = EventName(object, reason, event.note);
  const bool queued = std::ranges::any_of(queue_, [&](const Pending& other) {
    return other.name == event.name && other.object.version == object.version;
  });
  if (queued || queue_.size() >= client_.options().pending_events) return;
  queue_.push_back(std::move(event));
  // A whole fleet meets the same change in the same millisecond.
  if (queue_.size() == 1) {
    timer_.Start(Jitter(client_.options().event_delay / 2, 1), [this] { Create(); });
  }
}

std::string EventRecorder::Path() const { return EventsPath(group_, queue_.front().object.ns); }

std::string EventRecorder::Body() const {
  const Pending& pending = queue_.front();
  const Json object = {{"apiVersion", pending.object.api_version},
                       {"kind", pending.object.kind},
                       {"namespace", pending.object.ns},
                       {"name", pending.object.name},
                       {"uid", pending.object.uid},
                       {"resourceVersion", pending.object.version}};
  Json event = {
      {"kind", "Event"},
      {"metadata",
       {{"name", pending.name},
        {"annotations", {{kCountedVersions, pending.object.version}, {kCountedBy, instance_}}}}},
      {"type", pending.type},
      {"action", "Reload"},
      {"reason", pending.reason},
      {"reportingInstance", instance_}};
  if (group_ == EventGroup::kCore) {
    const std::string now = FormatTime(WallNow(), 0);
    event.update({{"apiVersion", "v1"},
                  {"involvedObject", object},
                  {"message", pending.note},
                  {"reportingComponent", "hotconf"},
                  {"source", {{"component", "hotconf"}}},
                  {"count", 1},
                  {"firstTimestamp", now},
                  {"lastTimestamp", now}});
  } else {
    event.update({{"apiVersion", "events.k8s.io/v1"},
                  {"regarding", object},
                  {"note", pending.note},
                  {"reportingController", "hotconf"},
                  {"eventTime", FormatTime(WallNow(), 6)}});
  }
  return DumpJson(event);
}

void EventRecorder::Create() {
  call_ = client_.Send({.method = "POST", .path = Path(), .body = Body()},
                       [this](const Result<ApiResponse>& answer) {
                         if (!answer.ok() || answer->status != 409) return Finish(answer);
                         // An empty patch writes nothing and returns the Event, so the right to
                         // `get` is not needed.
                         Patch("{}", [this](const Result<ApiResponse>& stored) { Count(stored); });
                       });
}

void EventRecorder::Count(const Result<ApiResponse>& stored) {
  if (!stored.ok() || !stored->ok()) return Finish(stored);
  const Result<Json> event = ParseJson(stored->body);
  if (!event.ok()) return Finish(event.error());
  const std::string& version = queue_.front().object.version;
  const std::string counted = JsonText(*event, {"metadata", "annotations", kCountedVersions});
  std::vector<std::string> versions = {version};
  bool known = false;
  for (const std::string_view other : Split(counted, ',')) {
    known = known || other == version;
    if (other != version && versions.size() < kMaxCountedVersions) versions.emplace_back(other);
  }
  // Only the agent that counted a version counts a second refusal of it.
  if (known && JsonText(*event, {"metadata", "annotations", kCountedBy}) != instance_)
    return Finish(stored);

  const bool core = group_ == EventGroup::kCore;
  const Json& count = core ? JsonAt(*event, {"count"}) : JsonAt(*event, {"series", "count"});
  const int64_t next = (count.is_number_integer() ? count.get<int64_t>() : 1) + 1;
  Json patch = {
      {"metadata",
       {{"resourceVersion", JsonText(*event, {"metadata", "resourceVersion"})},
        {"annotations", {{kCountedVersions, Join(versions, ",")}, {kCountedBy, instance_}}}}}};
  if (core) {
    patch.update({{"count", next}, {"lastTimestamp", FormatTime(WallNow(), 0)}});
  } else {
    patch["series"] = {{"count", next}, {"lastObservedTime", FormatTime(WallNow(), 6)}};
  }
  Patch(DumpJson(patch), [this](const Result<ApiResponse>& answer) {
    const bool counted_by_another = answer.ok() && answer->status == 409;
    Finish(counted_by_another ? ApiResponse{.status = 200} : answer);
  });
}

void EventRecorder::Patch(std::string patch, Client::Done done) {
  call_ = client_.Send({.method = "PATCH",
                        .path = Path() + "/" + UrlEncode(queue_.front().name),
                        .body = std::move(patch),
                        .content_type = "application/merge-patch+json"},
                       std::move(done));
}

void EventRecorder::Finish(const Result<ApiResponse>& answer) {
  // Once for each status: under a selector, one namespace may allow what the next forbids.
  const int status = answer.ok() ? answer->status : 0;
  if (const auto failure = FailureOf(answer); failure && logged_.insert(status).second) {
    logger_.Warn("cannot record an Event; nothing else is affected",
                 {{"object", queue_.front().object.ns + "/" + queue_.front().object.name},
                  {"error", failure->message}});
  }
  queue_.pop_front();
  if (!queue_.empty()) Create();
}

}  // namespace hotconf::kube
