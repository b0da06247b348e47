#include "agent/roles/outputs/role/output.h"

#include <algorithm>
#include <utility>

#include "base/core/hash.h"

namespace hotconf::outputs {

Output::Output(const Host& host, SettingsPtr settings, RecordKeeper& keeper, OnRefusal on_refusal,
               std::function<void()> changed)
    : host_(host),
      settings_(std::move(settings)),
      logger_(host.log.Get("outputs")),
      keeper_(keeper),
      record_(keeper.records()[settings_->name]),
      on_refusal_(std::move(on_refusal)),
      changed_(std::move(changed)),
      recheck_timer_(host.loop),
      placer_(host, *settings_, logger_, PlacerHooks()),
      notifier_(placer_.means(), settings_->notify, logger_, [this] { Advance(); }) {
  for (const notify::Target& target : settings_->notify.targets) {
    target_ids_.push_back(HmacSha256(host.hash_key, target.id));
  }
  if (settings_->restart && !host.once) {
    restarter_.emplace(placer_.means(), *settings_, host.hash_key, record_, logger_,
                       [this] { Advance(); });
  }
  if (settings_->verify) {
    prover_.emplace(placer_.means(), *settings_->verify, settings_->folder.has_value(), record_,
                    ProverHooks());
  }
}

void Output::Offer(const SnapshotPtr& snapshot, ContentPtr content) {
  wanted_ = VersionOf(std::move(content), snapshot->generation, snapshot);
  if (!refused()) refused_ = {};
  if (restarter_) restarter_->Note(*snapshot);
  Aim();
  Advance();
}

void Output::Retry() {
  recheck_ = true;
  record_.undone.clear();
  record_.undone_because.clear();
  for (notify::Courier& courier : notifier_.couriers()) courier.Retry();
  if (restarter_) restarter_->courier().Retry();
  Aim();
  placer_.Inspect();
  Advance();
}

OutputStatus Output::status() const {
  OutputStatus status{.acknowledged = acknowledged_};
  if (const std::optional<Version>& live = placer_.live()) {
    status.written = live->generation;
    status.has_files = true;
  } else if (refused() && (found_files_ || !settings_->folder)) {
    status.written = record_.placed_generation;
    status.has_files = true;
  }
  const auto add = [&](std::string_view step, const std::string& error) {
    if (!error.empty()) status.errors.push_back(std::string(step) + error);
  };
  add("", placer_.error());
  if (refused()) add("check failed: ", refused_.why);
  if (undone()) add("verify failed, so the change was undone: ", record_.undone_because);
  if (restarter_) add("restart failed: ", restarter_->courier().error());
  for (const notify::Courier& courier : notifier_.couriers()) {
    add("notify failed: ", courier.error());
  }
  if (prover_) add("verify failed: ", prover_->error());
  status.state = State(!status.errors.empty());
  return status;
}

bool Output::calling() const {
  return (restarter_ && restarter_->courier().calling()) ||
         std::ranges::any_of(notifier_.couriers(), &notify::Courier::calling);
}

Placer::Hooks Output::PlacerHooks() {
  return {.surveyed = std::bind_front(&Output::OnSurveyed, this),
          .approaching = std::bind_front(&Output::OnApproaching, this),
          .placed = std::bind_front(&Output::OnPlaced, this),
          .refused = std::bind_front(&Output::OnRefused, this),
          .changed = changed_};
}

Prover::Hooks Output::ProverHooks() {
  return {.verified = [this](const Version& version) { placer_.Keep(version.content); },
          .convicted =
              [this](const Version& version, const std::string& why) {
                on_refusal_({settings_->name, Refusal::Gate::kVerify, version.snapshot, why});
                Aim();
              },
          .changed = [this] { Advance(); }};
}

Version Output::VersionOf(ContentPtr content, uint64_t generation, SnapshotPtr snapshot) const {
  std::string id = HmacSha256(host_.hash_key, content->digest);
  return {std::move(content), std::move(id), generation, std::move(snapshot)};
}

notify::Occasion Output::Occasion() const {
  const std::optional<Version>& live = placer_.live();
  return {.output = settings_->name,
          .directory = settings_->directory(),
          .generation = live ? live->generation : 0,
          .quotable = {wanted_->snapshot, live ? live->snapshot : nullptr, previous_}};
}

Prover::Progress Output::progress() const {
  const notify::Courier* restarting = restart();
  if (notifier_.settled() && (restarting == nullptr || restarting->settled())) {
    return Prover::Progress::kDelivered;
  }
  const bool tried = notifier_.tried() && (restarting == nullptr || restarting->tried());
  return tried ? Prover::Progress::kTried : Prover::Progress::kUntold;
}

bool Output::undone() const { return prover_ && prover_->fallback() && !record_.undone.empty(); }

std::string_view Output::State(bool has_errors) const {
  if (!wanted_) return "waiting";
  if (refused()) return "refused";
  if (undone()) return "undone";
  if (has_errors) return "failing";
  if (!placer_.live() || placer_.live()->id != wanted_->id) return "writing";
  if (wants_release() || (restarter_ && !restarter_->courier().settled())) return "restarting";
  if (!notifier_.settled()) return "notifying";
  return prover_ && !prover_->proven() ? "verifying" : "delivered";
}

void Output::Aim() {
  if (!wanted_) return;
  const bool barred = refused() && !recheck_;
  if (undone() && (barred || wanted_->id == record_.undone)) {
    placer_.Want(prover_->fallback(), /*checked=*/true);
  } else if (barred) {
    placer_.Want(placer_.live(), /*checked=*/true);
  } else {
    placer_.Want(wanted_, /*checked=*/!settings_->folder && wanted_->id == record_.placed);
  }
}

void Output::OnSurveyed(const folder::Folder::Found& found) {
  found_files_ = found.written;
  if (found.kept && prover_) {
    prover_->Adopt(VersionOf(std::make_shared<const Content>(Content::Of(*found.kept)),
                             record_.verified_generation, nullptr));
  } else if (found.kept) {
    placer_.Keep(nullptr);  // It would be out of date by the time `verify` came back.
  }
  Aim();
}

void Output::OnApproaching(const Version& next, const std::function<void()>& go) {
  if (!prover_ || host_.once) return go();
  const bool delivered = progress() == Prover::Progress::kDelivered;
  // Saved first: after a crash, the program's health can no longer say how it was before.
  prover_->Prepare(next, delivered ? placer_.live() : std::nullopt, Occasion(),
                   [this, go] { keeper_.Save(lifetime_.Guard(go)); });
}

void Output::OnPlaced(bool rewritten) {
  const Version live = *placer_.live();
  const bool other = record_.placed != live.id;
  if (other) {
    record_.placed = live.id;
    record_.placed_generation = live.generation;
  }
  if (live.id == refused_.id) refused_ = {};
  if (live.id == wanted_->id && (live.id != record_.undone || !undone())) {
    record_.undone.clear();
    record_.undone_because.clear();
  }
  if (!std::exchange(resumed_, true)) {
    ResumeCalls(other || rewritten);
  } else if (other || rewritten) {
    notifier_.Announce();
  }
  if (prover_) prover_->OnPlaced(live, other || rewritten);
  Aim();
  Advance();
}

void Output::OnRefused(const Version& version, const std::string& why) {
  const bool known = refused_.id == version.id;
  if (version.id == wanted_->id) {
    refused_ = {version.id, why};
    recheck_ = false;
  }
  if (!known) on_refusal_({settings_->name, Refusal::Gate::kCheck, version.snapshot, why});
  // The cause may lie outside the files, as with a host name that did not yet resolve.
  if (const Duration wait = settings_->check->retry_after; wait > Duration::zero()) {
    recheck_timer_.Start(wait, [this] {
      recheck_ = true;
      Aim();
    });
  }
  Aim();
  Advance();
}

// At the start, the record says what is owed. A target that it does not know is up to `onStart`.
void Output::ResumeCalls(bool changed) {
  for (size_t i = 0; i < target_ids_.size(); ++i) {
    notify::Courier& courier = notifier_.couriers()[i];
    const auto known = record_.accepted.find(target_ids_[i]);
    if (known == record_.accepted.end() ? courier.target().on_start : changed || !known->second) {
      courier.Owe();
    }
  }
}

void Output::Advance() {
  if (resumed_) {
    if (!host_.once && !stopping_) StartCalls();
    Acknowledge();
    record_.accepted.clear();
    for (size_t i = 0; i < target_ids_.size(); ++i) {
      record_.accepted[target_ids_[i]] = notifier_.couriers()[i].settled();
    }
  }
  keeper_.Save();
  changed_();
}

void Output::StartCalls() {
  const Version& live = *placer_.live();
  // Without a folder, the program would read newer files, which have not passed the check.
  if (!settings_->folder && live.id != wanted_->id) return;
  const notify::Occasion occasion = Occasion();
  if (restarter_) restarter_->Pump(live.snapshot.get(), occasion);
  if (!restarter_ || !restarter_->courier().calling()) notifier_.Pump(occasion);
  if (prover_) prover_->Pump(progress(), occasion);
}

void Output::Acknowledge() {
  const Version& live = *placer_.live();
  const bool restarted = !restarter_ || (!wants_release() && restarter_->courier().settled());
  if (!restarted || (prover_ && !prover_->proven()) || stopping_) return;
  acknowledged_ =
      std::max(std::min(acknowledged_, live.generation), notifier_.Accepted(live.generation));
  if (!notifier_.settled()) return;
  previous_ = live.snapshot;
  if (restarter_ && live.snapshot == wanted_->snapshot) restarter_->Forget();
}

}  // namespace hotconf::outputs
