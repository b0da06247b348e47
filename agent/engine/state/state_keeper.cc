#include "agent/engine/state/state_keeper.h"

namespace hotconf {

StateKeeper::StateKeeper(Loop& loop, Logger logger, StateDir& folder, std::function<void()> changed)
    : logger_(logger), folder_(folder), changed_(std::move(changed)), retry_(loop), worker_(loop) {}

StateKeeper::~StateKeeper() {
  if (newest_) WriteNewest();  // The worker finishes its jobs before it goes.
}

void StateKeeper::Save(Request request) {
  newest_ = std::make_shared<const Request>(std::move(request));
  if (!writing_) WriteNewest();
}

void StateKeeper::AfterSaving(std::function<void()> then) {
  if (!writing_) {
    then();
  } else {
    (newest_ ? waiting_ : *writing_).push_back(std::move(then));
  }
}

void StateKeeper::WriteNewest() {
  retry_.Stop();
  writing_ = std::exchange(waiting_, {});
  const std::shared_ptr<const Request> request = std::exchange(newest_, nullptr);
  worker_.Submit(
      [request, &folder = folder_] {
        return folder.Save(EncodeState(request->state, request->rules->schema,
                                       request->persist_secrets, folder.hash_key()));
      },
      [this, request](const Result<void>& outcome) { OnWritten(request, outcome); });
}

void StateKeeper::OnWritten(const std::shared_ptr<const Request>& request,
                            const Result<void>& outcome) {
  const auto waited = std::exchange(writing_, std::nullopt);
  if (outcome.ok()) {
    if (fault_) logger_.Info("the state is being saved again");
    saved_generation_ = request->state.generation;
    fault_.reset();
    backoff_.Reset();
  } else {
    if (!fault_) logger_.Error("cannot save the state", {{"error", outcome.error().ToString()}});
    fault_ = outcome.error();
  }
  if (newest_) {
    WriteNewest();
  } else if (fault_) {
    newest_ = request;
    retry_.Start(backoff_.Next(), [this] { WriteNewest(); });
  }
  changed_();
  for (const auto& then : waited.value_or(std::vector<std::function<void()>>())) then();
}

}  // namespace hotconf
