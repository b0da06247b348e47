#include "watchers/remote/remote_source.h"

#include <utility>

#include "watchers/source/same_data.h"

namespace hotconf::remote {

RemoteSource::RemoteSource(ObjectId id, Readers readers, OnChange on_change)
    : id_(std::move(id)), readers_(readers), on_change_(std::move(on_change)) {}

void RemoteSource::Refresh(std::function<void()> done) {
  refreshes_.push_back(std::move(done));
  LookAgain();
}

void RemoteSource::SetContent(SourceObject object) {
  state_.loaded = true;
  state_.current_at = WallNow();
  object.id = id_;
  object.readers = readers_;
  const SourceObject* last = state_.objects.empty() ? nullptr : state_.objects.front().get();
  if (last != nullptr && last->version == object.version && SameData(*last, object)) return;
  state_.objects = {std::make_shared<const SourceObject>(std::move(object))};
  state_.missing = state_.keyless = false;
  changed_ = true;
}

void RemoteSource::SetMissing() {
  state_.loaded = true;
  state_.current_at = WallNow();
  state_.objects.clear();
  if (!std::exchange(state_.missing, true)) changed_ = true;
}

void RemoteSource::SetKeys(SourceObject object) {
  if (!object.entries.empty() || !object.errors.empty()) return SetContent(std::move(object));
  SetMissing();
  state_.keyless = true;
}

void RemoteSource::SetCurrent() {
  state_.current_at = WallNow();
  if (std::exchange(state_.fault, std::nullopt)) changed_ = true;
}

void RemoteSource::SetFault(Error error) {
  error.code = ErrorCode::kUnavailable;
  const Error fault = error.In(id_.ToString());
  if (std::exchange(state_.fault, fault) != fault) changed_ = true;
}

void RemoteSource::SetNotes(std::vector<std::string> notes) {
  if (notes != state_.notes) changed_ = true;
  state_.notes = std::move(notes);
}

void RemoteSource::Tell() {
  if (std::exchange(changed_, false)) on_change_();
}

void RemoteSource::Conclude() {
  const auto refreshes = std::exchange(refreshes_, {});
  Tell();
  for (const auto& done : refreshes) done();
}

}  // namespace hotconf::remote
