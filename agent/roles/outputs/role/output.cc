#include "agent/roles/outputs/role/output.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "agent/roles/outputs/delivery/facts.h"
#include "agent/roles/outputs/role/delivery_settings.h"
#include "agent/roles/outputs/role/emptiness.h"
#include "agent/roles/outputs/role/issued_secrets.h"
#include "agent/roles/outputs/role/releases.h"
#include "base/core/hash.h"

namespace hotconf::outputs {
namespace {

using delivery::Notice;
using delivery::Task;

// What was accepted is not announced again only with a state folder, and generations begin anew.
void ForgetEarlierProcess(delivery::Record& record, const delivery::Settings& settings) {
  for (const delivery::CallSettings& target : settings.notify) {
    if (target.on_start) record.told[target.id] = delivery::Told::kOwed;
  }
  if (record.live) record.live->generation = 0;
  if (record.fallback) record.fallback->generation = 0;
  if (record.swap) record.swap->to.generation = 0;
  for (delivery::Rejection& rejection : record.rejections) rejection.generation = 0;
}

bool WasTold(const delivery::Record& record) {
  const auto owed = [](const auto& target) { return target.second == delivery::Told::kOwed; };
  return record.live && !record.exposed && std::ranges::none_of(record.told, owed);
}

}  // namespace

Output::Output(const Host& host, SettingsPtr settings, SharedRecords& shared,
               std::function<void()> changed)
    : host_(host),
      settings_(std::move(settings)),
      logger_(host.log.Get("outputs")),
      shared_(shared),
      changed_(std::move(changed)),
      delivery_(DeliverySettings(*settings_, host, "")),
      timer_(host.loop),
      program_(host, *settings_, catalog_, logger_,
               [this] { return child_.value().ProgramIsCurrent(); }) {
  if (auto left = shared_.issued.extract(settings_->name))
    issued_before_ = std::move(left.mapped());
  if (host.child != nullptr) {
    child_.emplace(*host.child, *settings_, delivery_, std::bind_front(&Output::Handle, this));
  }
  if (settings_->folder) {
    folder_.emplace(host.loop, *settings_, logger_, [this] { Handle(delivery::Disturbed{}); });
  }
  timer_.Start({}, [this] { Drain(); });
}

Output::~Output() {
  const delivery::Progress& progress = delivery_.progress;
  shared_.handed_over = true;
  AddIssuedInUse(shared_.issued[settings_->name]);
  if (progress.looked && !settings_->variables &&
      (!delivery_.settings.saves || progress.saved != delivery_.record))
    Save([] {});
}

void Output::OnSnapshot(const SnapshotPtr& snapshot) {
  const auto* contents = snapshot->Get<Contents>();
  if (contents == nullptr || !contents->by_output.contains(settings_->name)) return;
  snapshot_ = snapshot;
  if (host_.state_dir.empty() && HoldsWhatNeverRan(*settings_, delivery_, *snapshot)) {
    return Release(lifetime_.Guard([this](const delivery::Finished::Result& result) {
      if (std::holds_alternative<delivery::Failed>(result)) Offer();
      Drain();
    }));
  }
  if (delivery_.progress.looked) Offer();
  Drain();
}

void Output::OnSources(const SourceFacts& facts) {
  delivery::Unsettled unsettled;
  for (const auto& [source, activity] : facts.activity) {
    if (!settings_->read_directly.contains(source)) continue;
    unsettled.writing = unsettled.writing || activity.writing;
    unsettled.pending = unsettled.pending || activity.pending;
    if (activity.rewritten && activity.rewritten != sources_.activity[source].rewritten)
      events_.emplace_back(delivery::Rewritten{*activity.rewritten});
  }
  events_.emplace_back(unsettled);
  sources_ = facts;
  // A rollback of the files that it writes goes ahead, whatever those that it only watches have.
  const bool diverged = ReadsDivergedFiles() && !(facts.pinned && folder_);
  // No call may start on the strength of this alone, as a snapshot may come with it.
  events_.emplace_back(delivery::Diverged{diverged});
  timer_.Start({}, [this] { Drain(); });
}

bool Output::ReadsDivergedFiles() const {
  return std::ranges::find_first_of(sources_.diverged, settings_->read_directly) !=
         sources_.diverged.end();
}

OutputStatus Output::status() const {
  OutputStatus status = StatusOf(delivery_);
  status.name = status.finding.output = settings_->name;
  status.finding.proving_time = settings_->proving_time();
  status.intact = delivery_.record.live && !delivery_.record.live->id.empty() &&
                  !delivery_.record.live->damaged;
  status.counts = counts_;
  program_.AddCounts(status);
  const std::optional<delivery::Offer>& offer = delivery_.progress.offer;
  const Catalog::Item* newest = offer ? catalog_.Find(offer->wanted) : nullptr;
  if (newest != nullptr) status.unset_variables = newest->content->unset;
  return status;
}

bool Output::Lacks(const std::string& key) const {
  const std::optional<delivery::Offer>& offer = delivery_.progress.offer;
  if (!offer) return false;
  const auto value_in = [&](const std::optional<delivery::Version>& version) -> ValuePtr {
    const Catalog::Item* item = version ? catalog_.Find(*version) : nullptr;
    return item != nullptr && item->content->used.contains(key) ? item->content->used.at(key)
                                                                : nullptr;
  };
  const ValuePtr wanted = value_in(offer->wanted);
  // Of files that were found, only a copied entry can be told.
  const std::optional<delivery::Version>& live = delivery_.record.live;
  const Catalog::Item* found = live ? catalog_.Find(*live) : nullptr;
  const folder::File* copy =
      found != nullptr ? folder::FindFile(found->content->files, key) : nullptr;
  if (wanted && copy != nullptr && *copy->bytes == *wanted->written()) return false;
  const bool out_of_reach = offer->out_of_reach && wanted && wanted->entry &&
                            settings_->read_directly.contains(wanted->entry->origin->source);
  return wanted &&
         (out_of_reach || !SameValue(wanted.get(), value_in(delivery_.record.live).get()));
}

void Output::AddIssuedInUse(IssuedObjects& objects) const {
  objects.merge(IssuedInUse(delivery_, catalog_, issued_before_));
}

Errors Output::OtherProblems() const {
  Errors problems;
  if (const auto fault = own_record_ ? own_record_->fault() : std::nullopt)
    problems.push_back(*fault);
  if (!issued_before_.empty()) return problems;  // This process wrote the files that were found.
  for (const auto& [version, source] : IssuedButKeptOut(delivery_, catalog_)) {
    problems.push_back(NotRenewed(source));
  }
  return problems;
}

void Output::Handle(delivery::Event event) {
  events_.push_back(std::move(event));
  Drain();
}

void Output::Drain() {
  if (std::exchange(draining_, true)) return;
  const delivery::TimePoint now = std::chrono::steady_clock::now();
  delivery::Work work;
  do {
    for (; !events_.empty(); events_.pop_front()) {
      const bool looked = delivery_.progress.looked;
      for (const Notice& notice : Apply(delivery_, events_.front(), now)) Report(notice);
      if (!looked && delivery_.progress.looked && snapshot_) Offer();
    }
    if (Obstacle(delivery_) && !std::exchange(obstacle_met_, true)) OnObstacle();
    program_.CancelOthers(delivery_);
    work = Next(delivery_, now);
    for (const delivery::Job& job : work.start) {
      Apply(delivery_, delivery::Started{job}, now);
      Start(job);
    }
  } while (!events_.empty());
  catalog_.KeepOnly(delivery_, LiveIsAcknowledged(delivery_));
  standings_.Update(FactsForStandings());
  work.wake ? timer_.Start(*work.wake - now, [this] { Drain(); }) : timer_.Stop();
  draining_ = false;
  if (child_) host_.child->Reconsider();
  changed_();
}

void Output::Offer() {
  const Contents::Forms& forms = snapshot_->Get<Contents>()->by_output.at(settings_->name);
  const bool stamped = settings_->restart.has_value();
  delivery::Offer offer{.rollback = sources_.pinned,
                        .out_of_reach = sources_.pinned && ReadsDivergedFiles(),
                        .watches_restart_key = forms.wanted->watches_restart_key};
  const auto add = [&](const ContentPtr& content) {
    delivery::Version version = catalog_.AddOffered(content, snapshot_, stamped);
    version.filled = FilledParts(*settings_, *content, catalog_.key());
    return version;
  };
  if (forms.held) offer.held = add(forms.held);
  offer.wanted = add(forms.wanted);
  const std::optional<delivery::Version>& live = delivery_.record.live;
  const Catalog::Item* found = live && folder_ ? catalog_.Find(*live) : nullptr;
  if (found != nullptr && !found->snapshot && !sources_.pinned) {
    offer.withheld = WhyEmptied(*settings_, *forms.wanted, *found->content, sources_.vacant);
  }
  if (offer.withheld.empty() && live && folder_ && !sources_.pinned &&
      live->fingerprint != offer.wanted.fingerprint) {
    offer.withheld = WhyDrained(*settings_, *forms.wanted, *live, sources_.vacant, catalog_.key());
  }
  offer.restart_expected =
      !stamped && !ReleasedValues(*settings_, delivery_.record, catalog_, offer.wanted).empty();
  if (child_) TellChildOf(offer);
  events_.emplace_back(std::move(offer));
  obstacle_met_ = false;
  if (std::exchange(closed_, false)) events_.emplace_back(delivery::Disturbed{});
}

void Output::TellChildOf(const delivery::Offer& offer) {
  const std::optional<delivery::Offer>& earlier = delivery_.progress.offer;
  if (!delivery_.settings.folder && earlier && earlier->wanted.id != offer.wanted.id) {
    child_->NoteChange();
  }
  // Holds that outlasted hotconf were for a program that has ended with it.
  const bool held = !snapshot_->Get<Contents>()->holds.at(settings_->name).empty();
  if (!held) return child_->ExpectOffer(false);
  if (host_.child->life().starts > 0 || !settings_->tells_child() || settings_->restart ||
      std::exchange(first_release_asked_, true)) {
    return;
  }
  child_->ExpectOffer(true);
  Release(lifetime_.Guard([this](const delivery::Finished::Result&) {
    child_->ExpectOffer(false);
    Drain();
  }));
}

// The newest content will not be delivered, but two things that came with it must not be lost.
void Output::OnObstacle() {
  const delivery::Version& wanted = delivery_.progress.offer.value().wanted;
  // The program has not been given what was released, so that is held again.
  std::vector<OutputValue> values = ReleasedValues(*settings_, delivery_.record, catalog_, wanted);
  if (!values.empty() && !host_.once) {
    host_.engine.release(std::move(values), [](const Errors&) {});
  }
  // A file that has been closed is not left open, unless closing it was the very trouble.
  const std::optional<delivery::Version>& live = delivery_.record.live;
  const std::optional<delivery::Version>& back = delivery_.record.fallback;
  const bool only_modes = (back ? back : live).value_or(wanted).fingerprint == wanted.fingerprint;
  if (!folder_ || only_modes || !catalog_.CloseAs(wanted)) return;
  closed_ = true;
  events_.emplace_back(delivery::Disturbed{});
}

StandingFacts Output::FactsForStandings() const {
  if (!delivery_.progress.offer) return {};
  const auto content_of = [this](const delivery::Version& version) {
    const Catalog::Item* item = catalog_.Find(version);
    return item != nullptr ? item->content : nullptr;
  };
  const OutputStatus now = StatusOf(delivery_);
  const delivery::Version& wanted = delivery_.progress.offer->wanted;
  StandingFacts facts{.wanted = content_of(wanted),
                      .in_place = catalog_.acknowledged(),
                      .acknowledged = catalog_.acknowledged(),
                      .rejected = Obstacle(delivery_).has_value(),
                      .settled = ExitCodeOf(now.state).has_value()};
  const std::optional<delivery::Version>& live = delivery_.record.live;
  if (!live || !IsChecked(delivery_, *live) || RejectionOf(delivery_.record, live->id) != nullptr) {
    return facts;
  }
  const bool lost = IsLive(delivery_.record, wanted) && !now.has_newest;
  facts.in_place = lost ? nullptr : content_of(*live);
  return facts;
}

void Output::Start(const delivery::Job& job) {
  const FolderWriter::Done done =
      lifetime_.Guard([this, id = job.id](delivery::Finished::Result result) {
        Handle(delivery::Finished{id, std::move(result)});
      });
  const Catalog::Item* item = job.version ? catalog_.Find(*job.version) : nullptr;
  const ContentPtr content = item != nullptr ? item->content : nullptr;
  const bool on_folder = job.task == Task::kStage || job.task == Task::kKeep ||
                         job.task == Task::kSwap || job.task == Task::kSweep;
  if (child_ && job.task == Task::kSwap) child_->NoteChange(job.purpose);
  if (settings_->variables && on_folder) return done(child_.value().Place(job, content));
  switch (job.task) {
    case Task::kLook:
      return Look(done);
    case Task::kStage:
      if (!folder_) return done(delivery::Staged{});
      if (!content) return done(delivery::Failed{"the files to go back to are gone"});
      return folder_->Stage(
          content,
          {.whole = settings_->check && job.purpose == delivery::Purpose::kDeliver,
           .from_copy = job.purpose < delivery::Purpose::kKeep,
           .reread = job.reread && job.purpose != delivery::Purpose::kDeliver},
          done);
    case Task::kCheckStaged:
      return program_.Check(job, folder_.value().staged(), done);
    case Task::kCheckInPlace:
      return program_.Check(job, {}, done);
    case Task::kKeep:
      return folder_.value().Keep(content, job.version && job.version->verified, done);
    case Task::kSwap:
      return folder_.value().Swap(content, done);
    case Task::kSweep:
      return folder_.value().Sweep(done);
    case Task::kCall:
      return program_.Call(job, done);
    case Task::kRestart:
      return program_.Restart(job, delivery_.record, done);
    case Task::kProbeBefore:
    case Task::kProbe:
      return program_.Probe(job, delivery_.record, done);
    case Task::kSave:
      return Save([done] { done(delivery::Done{}); });
    case Task::kRelease:
      return Release(done);
  }
}

void Output::Look(const FolderWriter::Done& done) {
  if (settings_->variables) return done(Load({.found = std::make_shared<const Content>()}));
  if (!folder_) return done(Load({}));
  folder_->Look(!shared_.file && delivery_.settings.saves,
                [this, done](const Result<FolderWriter::Survey>& survey) {
                  survey.ok() ? done(Load(*survey))
                              : done(delivery::Failed{survey.error().ToString()});
                });
}

delivery::Looked Output::Load(const FolderWriter::Survey& survey) {
  const auto inherited = shared_.records.find(settings_->name);
  const bool from_folder = inherited == shared_.records.end() && !survey.loaded.records.empty();
  StoredRecord stored;
  if (from_folder) stored = survey.loaded.records.begin()->second;
  if (inherited != shared_.records.end()) stored = inherited->second;
  if (shared_.file) stored.key = host_.hash_key;
  catalog_ = Catalog(stored.key.empty() ? RandomHex(32) : stored.key);
  delivery_.settings = DeliverySettings(*settings_, host_, catalog_.key());
  if (survey.found && !survey.found->files.empty() && !WasTold(stored.record))
    program_.NoteThatItMayLag();
  if (from_folder) ForgetEarlierProcess(stored.record, delivery_.settings);
  if (const std::optional<Error>& damage = survey.loaded.damage) {
    logger_.Warn("starting without the delivery record", {{"error", damage->ToString()}});
    if (inherited == shared_.records.end()) stored.record.lost = true;
  }

  delivery::Looked looked{.record = std::move(stored.record), .stored = !shared_.handed_over};
  if (survey.found) looked.found = catalog_.AddFound(survey.found);
  if (survey.kept) {
    looked.kept = catalog_.AddFound(survey.kept);
    looked.kept->verified = survey.kept_is_verified;
  }
  if (!shared_.file && delivery_.settings.saves) {
    own_record_.emplace(host_.loop, survey.record_path, RecordFile::Place::kOutputFolder, changed_);
  }
  return looked;
}

void Output::Save(const std::function<void()>& done) {
  const StoredRecord& stored =
      shared_.records[settings_->name] = {delivery_.record, shared_.file ? "" : catalog_.key()};
  if (shared_.file) return shared_.file->Save(shared_.records, {.mode = 0600}, done);
  if (!own_record_) return;
  // It has its own key, so it is open to nobody who could not read the files. The key of a mark
  // stays private even from those, since the files may come to hold a secret.
  folder::File like = FileToHold(catalog_.PrivateFiles(), settings_->folder.value().access);
  if (settings_->uses_mark()) like.mode = 0600;
  own_record_->Save({{settings_->name, stored}}, like, done);
}

void Output::Release(const FolderWriter::Done& done) {
  std::vector<OutputValue> values;
  for (const Hold& hold : snapshot_->Get<Contents>()->holds.at(settings_->name)) {
    values.push_back({settings_->name, hold.key, hold.wanted});
  }
  host_.engine.release(std::move(values), [done](const Errors& errors) {
    errors.empty() ? done(delivery::Done{}) : done(delivery::Failed{ToString(errors)});
  });
}

void Output::Report(const Notice& notice) {
  using Kind = Notice::Kind;
  LocalFailure failure{
      .output = settings_->name, .generation = notice.generation, .reason = notice.reason};
  switch (notice.kind) {
    case Kind::kWritten:
      return logger_.Info(settings_->variables ? "variables set" : "files written",
                          {{"output", settings_->name}, {"generation", notice.generation}});
    case Kind::kRepaired:
      return logger_.Info("files repaired",
                          {{"output", settings_->name}, {"generation", notice.generation}});
    case Kind::kSetback:
      return logger_.Error("cannot deliver",
                           {{"output", settings_->name}, {"error", notice.reason}});
    case Kind::kProbeNotMade:
      return logger_.Warn("cannot probe", {{"output", settings_->name}, {"error", notice.reason}});
    case Kind::kAbandoned:
      program_.CountAbandoned(notice.target);
      return logger_.Warn("call failed",
                          {{"output", settings_->name},
                           {"error", StatusOf(delivery_).notify[notice.target].error}});
    case Kind::kCheckFailed:
    case Kind::kVerifyFailed:
      return logger_.Error(notice.kind == Kind::kCheckFailed ? "check failed" : "verify failed",
                           {{"output", settings_->name},
                            {"generation", notice.generation},
                            {"error", notice.reason}});
    case Kind::kRefused:
      ++counts_.refused;
      failure.stage = LocalFailure::Stage::kRefused;
      break;
    case Kind::kUndone:
      ++counts_.undone;
      logger_.Warn("change undone",
                   {{"output", settings_->name}, {"generation", notice.generation}});
      failure.stage = LocalFailure::Stage::kUndone;
      break;
    case Kind::kLeftInPlace:
      failure.stage = LocalFailure::Stage::kLeftInPlace;
  }
  host_.engine.report_failure(failure);
}

}  // namespace hotconf::outputs
