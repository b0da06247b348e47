#include "agent/roles/outputs/role/placer.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace hotconf::outputs {

Placer::Placer(const Host& host, const Settings& settings, Logger logger, Hooks hooks)
    : settings_(settings),
      logger_(logger),
      hooks_(std::move(hooks)),
      backoff_(std::min<Duration>(std::chrono::milliseconds(100), settings.pace.write_retry),
               settings.pace.write_retry),
      retry_(host.loop),
      repair_soon_(host.loop),
      repair_anyway_(host.loop),
      sweep_(host.loop),
      watch_(host.loop,
             [this] {
               if (repair_soon_.active() || !error().empty()) return;
               repair_soon_.Start(settings_.pace.repair_after, [this] { Glance(); });
             }),
      worker_(host.loop),
      means_{host.loop, worker_, host.http, host.kube} {
  if (settings.check) check_.emplace(means_, settings.check->action);
  if (!settings.folder) return;
  folder_.emplace(*settings.folder);
  repair_anyway_.Repeat(settings.pace.repair_every, [this] { Inspect(); });
}

Placer::~Placer() {
  if (!folder_) return;
  Discard();
  worker_.Submit([this] { return folder_->Sweep({}); }, [](bool) {});
}

void Placer::Want(std::optional<Version> version, bool checked) {
  goal_ = std::move(version);
  goal_checked_ = checked;
  Next();
}

void Placer::Inspect() {
  reread_ = true;
  Glance();
}

void Placer::Glance() {
  if (unkept_) Keep(std::exchange(unkept_, nullptr));
  in_doubt_ = folder_.has_value();
  retry_.Stop();
  Next();
}

void Placer::Keep(const ContentPtr& content) {
  if (!folder_) return;
  worker_.Submit([this, content] { return folder_->Keep(content ? &content->files : nullptr); },
                 [this, content](const Result<void>& kept) {
                   unkept_ = kept.ok() ? nullptr : content;
                   keep_fault_ =
                       kept.ok() ? "" : "cannot save the verified files: " + kept.error().message;
                   SweepLater();
                   hooks_.changed();
                 });
}

void Placer::Next() {
  if (busy_ || !goal_ || (retry_.active() && goal_->id == failed_id_)) return;
  if (folder_ && !surveyed_) return Survey();
  const Version version = *goal_;
  const bool is_live = live_ && live_->id == version.id;
  if (is_live && !in_doubt_) {
    if (live_->snapshot != version.snapshot || !fault_.empty()) Place(version, false);
    return;
  }
  busy_ = true;
  in_doubt_ = false;
  const bool check = check_ && !goal_checked_ && !is_live;
  if (folder_) return Stage(version, check);
  check ? Check(version, std::nullopt) : Approach(version, /*staged=*/false);
}

void Placer::Survey() {
  busy_ = true;
  worker_.Submit([this] { return folder_->Survey(); },
                 [this, id = goal_->id](const Result<folder::Folder::Found>& found) {
                   if (!found.ok()) return Fail(id, found.error().ToString());
                   surveyed_ = true;
                   hooks_.surveyed(*found);
                   SweepLater();
                   busy_ = false;
                   Next();
                 });
}

void Placer::Stage(const Version& version, bool check) {
  worker_.Submit(
      [this, check, reread = std::exchange(reread_, false), content = version.content] {
        if (reread) folder_->DistrustStamps();
        return folder_->Stage(content->files, check);
      },
      [this, check, version](const Result<StagedAt>& staged) {
        if (!staged.ok()) return Fail(version.id, staged.error().ToString());
        // What hotconf has put in place, in any run, has passed the check.
        if (check && staged->has_value()) return Check(version, *staged);
        Approach(version, staged->has_value());
      });
}

void Placer::Check(const Version& version, const StagedAt& staged) {
  const notify::Occasion occasion{
      settings_.name, staged.value_or(""), version.generation, {version.snapshot}};
  check_->Start(occasion, [this, version, staged](const notify::Outcome& outcome) {
    if (outcome.ok()) return Approach(version, staged.has_value());
    Discard();
    // A check that could not be run says nothing of the content.
    if (outcome.kind == notify::Outcome::Kind::kUnreachable) {
      return Fail(version.id, "check: " + outcome.message);
    }
    // The folder's passing name would make each message differ, and points at nothing by now.
    std::string why = settings_.check->action.Label() + " " + outcome.message;
    const std::string passing = staged ? "/" + staged->filename().native() : "";
    for (size_t at = 0; staged && (at = why.find(passing)) != std::string::npos;) {
      why.erase(at, passing.size());
    }
    fault_.clear();
    hooks_.refused(version, why);
    busy_ = false;
    Next();
  });
}

void Placer::Approach(const Version& version, bool staged) {
  const auto go = [this, version, staged] { staged ? Commit(version) : Place(version, false); };
  live_ && live_->id == version.id ? go() : hooks_.approaching(version, go);
}

void Placer::Commit(const Version& version) {
  worker_.Submit([this] { return folder_->Commit(); },
                 [this, version](const Result<folder::Names>& taken_over) {
                   if (!taken_over.ok()) {
                     disturbed_ = true;
                     return Fail(version.id, taken_over.error().ToString());
                   }
                   for (const std::string& name : *taken_over) {
                     logger_.Warn("replaced a file that hotconf had not written",
                                  {{"output", settings_.name}, {"file", name}});
                   }
                   logger_.Info(
                       live_ && live_->id == version.id ? "files repaired" : "files written",
                       {{"output", settings_.name}, {"generation", version.generation}});
                   SweepLater();
                   Place(version, true);
                 });
}

void Placer::Place(const Version& version, bool rewritten) {
  // Only a pass over the disk can have changed which folders there are.
  if (folder_ && busy_) watch_.Watch(FoldersToWatch(*settings_.folder, version.content->files));
  live_ = version;
  fault_.clear();
  backoff_.Reset();
  retry_.Stop();
  busy_ = true;  // Until the owner has seen this one.
  hooks_.placed(std::exchange(disturbed_, false) || rewritten);
  busy_ = false;
  Next();
}

void Placer::Fail(const std::string& id, std::string why) {
  if (why != fault_) logger_.Error("cannot deliver", {{"output", settings_.name}, {"error", why}});
  fault_ = std::move(why);
  failed_id_ = id;
  in_doubt_ = folder_.has_value();
  busy_ = false;
  retry_.Start(backoff_.Next(), [this] { Next(); });
  hooks_.changed();
  Next();
}

void Placer::Discard() {
  if (!folder_) return;
  worker_.Submit(
      [this] {
        folder_->Discard();
        return true;
      },
      [](bool) {});
}

void Placer::SweepLater() {
  if (sweep_.active()) return;
  // A set's time runs from the sweep that first finds it unused.
  sweep_.Start(settings_.pace.linger / 4, [this] {
    worker_.Submit([this] { return folder_->Sweep(settings_.pace.linger); },
                   [this](bool more) {
                     if (more) SweepLater();
                   });
  });
}

}  // namespace hotconf::outputs
