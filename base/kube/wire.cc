#include "base/kube/wire.h"

#include <fmt/core.h>

#include <utility>

#include "base/core/text.h"

namespace hotconf::kube {
namespace {

constexpr int64_t kGone = 410;

Error Garbled(std::string_view what) {
  return {fmt::format("the API server sent {}", what), ErrorCode::kUnavailable};
}

ObjectKey KeyOf(JsonView object) {
  const JsonView metadata = object["metadata"];
  return {std::string(metadata["namespace"].Text()), std::string(metadata["name"].Text())};
}

void DecodeEvent(JsonView event, const Decoder& decode, EventBatch& batch) {
  const std::string_view type = event["type"].Text();
  const JsonView object = event["object"];
  if (type == "ERROR") {
    batch.expired = object["code"].Int() == kGone;
    batch.error = Error{fmt::format("the API server ended the watch with {}: {}",
                                    object["code"].Int(), Quote(object["message"].Text())),
                        ErrorCode::kUnavailable};
    return;
  }
  const std::string_view version = object["metadata"]["resourceVersion"].Text();
  ObjectKey key = KeyOf(object);
  const bool named = !key.name.empty() && !version.empty();
  if (named && (type == "ADDED" || type == "MODIFIED")) {
    batch.changes.push_back({std::move(key), decode(object)});
  } else if (named && type == "DELETED") {
    batch.changes.push_back({std::move(key), nullptr});
  } else if (type != "BOOKMARK" || version.empty()) {
    batch.error = Garbled("a watch event without a known type, a name or a version");
    return;
  }
  batch.version = version;
}

}  // namespace

Result<Page> DecodePage(std::string_view body, const Decoder& decode) {
  JsonParser parser;
  const Result<JsonView> list = parser.Parse(body);
  if (!list.ok()) return Garbled("a list that is " + list.error().message);
  const JsonView metadata = (*list)["metadata"];
  Page page{.version = std::string(metadata["resourceVersion"].Text()),
            .continue_token = std::string(metadata["continue"].Text())};
  // Taking some proxy's own 200 for an empty list would delete everything.
  if (page.version.empty() || !(*list)["kind"].Text().ends_with("List")) {
    return Garbled("something other than a list");
  }
  for (const JsonView item : (*list)["items"].Items()) {
    page.items.push_back({KeyOf(item), decode(item)});
  }
  return page;
}

EventBatch DecodeEvents(std::string_view lines, const Decoder& decode) {
  // Making a parser costs more than a small event does, but one that is kept pins its buffers.
  constexpr size_t kMostBytesKept = 8192;
  thread_local JsonParser kept;
  std::optional<JsonParser> own;
  JsonParser& parser = lines.size() <= kMostBytesKept ? kept : own.emplace();
  EventBatch batch;
  for (const std::string_view line : Split(lines, '\n')) {
    if (Trim(line).empty()) continue;
    if (const Result<JsonView> event = parser.Parse(line); event.ok()) {
      DecodeEvent(*event, decode, batch);
    } else {
      batch.error = Garbled("a watch event that is " + event.error().message);
    }
    if (batch.error) break;
  }
  return batch;
}

void LineBuffer::Append(std::string_view bytes) {
  if (const size_t newline = bytes.rfind('\n'); newline != std::string_view::npos) {
    whole_ = bytes_.size() + newline + 1;
  }
  bytes_ += bytes;
}

std::string LineBuffer::TakeLines() {
  if (whole_ == 0) return {};
  // The large buffer leaves with the lines, so one large event does not pin its memory.
  std::string lines = std::exchange(bytes_, bytes_.substr(whole_));
  lines.resize(std::exchange(whole_, 0));
  return lines;
}

}  // namespace hotconf::kube
