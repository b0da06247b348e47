#include "agent/roles/reloader/role/shelf.h"

#include <utility>

#include "base/core/json.h"

namespace hotconf::reloader {

Shelf::Shelf(Writer& writer, Place place, std::function<std::string()> text, Done on_write)
    : writer_(writer),
      place_(std::move(place)),
      text_(std::move(text)),
      on_write_(std::move(on_write)),
      timer_(writer.client().loop()) {}

void Shelf::Open(bool exists) {
  open_ = true;
  exists_ = exists;
  if (changed_) WriteAfter({});
}

void Shelf::Store(Done done) {
  changed_ = true;
  if (done) next_.push_back(std::move(done));
  if (open_ && !writing_ && !timer_.active()) WriteAfter({});
}

void Shelf::WriteAfter(Duration delay) {
  timer_.Start(delay, [this] {
    changed_ = false;
    writing_ = true;
    current_ = std::exchange(next_, {});
    Send(/*may_switch=*/true);
  });
}

// The write has no condition: only the leader makes one, and what it knows is the newest.
void Shelf::Send(bool may_switch) {
  const Json config_map = {{"apiVersion", "v1"},
                           {"kind", "ConfigMap"},
                           {"metadata",
                            {{"name", place_.name},
                             {"labels", {{kStateLabel, place_.owner}}},
                             {"annotations", {{AnnotationNames().ignore, "true"}}}}},
                           {"data", {{kKey, text_()}}}};
  const std::string path = PathOf(SourceKind::kConfigMap, place_.ns);
  call_ = writer_.Send({.method = exists_ ? "PUT" : "POST",
                        .path = exists_ ? path + "/" + place_.name : path,
                        .body = DumpJson(config_map)},
                       [this, may_switch](const Result<kube::ApiResponse>& answer) {
                         if (may_switch && StatusOf(answer) == (exists_ ? 404 : 409)) {
                           exists_ = !exists_;
                           return Send(/*may_switch=*/false);
                         }
                         const std::optional<Error> failure = kube::FailureOf(answer);
                         Finish(failure ? *failure : Result<void>());
                       });
}

void Shelf::Finish(const Result<void>& outcome) {
  writing_ = false;
  failing_ = !outcome.ok();
  if (outcome.ok()) {
    exists_ = true;
    backoff_.Reset();
  }
  changed_ = changed_ || failing_;
  if (changed_) WriteAfter(failing_ ? backoff_.Next() : Duration());
  on_write_(outcome);
  for (const Done& done : std::exchange(current_, {})) done(outcome);
}

}  // namespace hotconf::reloader
