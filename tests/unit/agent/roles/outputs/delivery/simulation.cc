#include "simulation.h"

#include <algorithm>
#include <array>
#include <random>
#include <utility>

namespace hotconf::delivery::model {
namespace {

using namespace std::chrono_literals;

Settings SettingsFor(const Setup& setup) {
  Settings settings{.folder = setup.folder,
                    .check = setup.check ? "check" : "",
                    .in_order = setup.in_order,
                    .saves = setup.saves()};
  for (const bool signal : {true, false}) {
    if (!(signal ? setup.signal : setup.url)) continue;
    settings.notify.push_back({.id = fmt::format("{}{}", signal ? "signal" : "url", setup.edits),
                               .answers = !signal,
                               .on_start = setup.on_start});
  }
  if (setup.restart) settings.restart = {.first_retry = 1s, .longest_retry = 1min};
  if (setup.verify) {
    settings.verify = {.uses_mark = setup.mark,
                       .timeout = 2s,
                       .hold = setup.signal || setup.survival ? 1s : 0s,
                       .survival_only = setup.survival};
  }
  return settings;
}

const char* NameOf(Task task) {
  constexpr std::array kNames = {"look",  "stage", "check staged", "check in place", "probe before",
                                 "keep",  "swap",  "sweep",        "call",           "restart",
                                 "probe", "save",  "release"};
  return kNames.at(static_cast<size_t>(task));
}

const char* NameOf(Step::Kind kind) {
  constexpr std::array kNames = {"work",         "fail",         "wait",
                                 "edit",         "edit port",    "revert",
                                 "rollback",     "reload",       "edit agent file",
                                 "crash",        "stop",         "damage",
                                 "program acts", "program dies", "program starts",
                                 "program deaf", "edit watched", "rewrite watched"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace

Simulation::Simulation(uint32_t seed, bool trace) : tracing_(trace) {
  std::mt19937 random(seed);
  const auto in = [&random](unsigned chances, unsigned of) { return random() % of < chances; };
  setup_ = {.folder = in(4, 5),
            .state_dir = in(1, 2),
            .check = in(1, 2),
            .check_is_bare = in(1, 2),
            .signal = in(1, 2),
            .url = in(1, 2),
            .on_start = in(2, 3),
            .in_order = in(1, 4),
            .restart = in(1, 2),
            .verify = in(2, 3)};
  setup_.url = setup_.url || !setup_.signal;
  setup_.mark = setup_.verify && setup_.folder && in(1, 2);
  history_ = {source_ = {in(3, 4) ? 0 : static_cast<int>(random() % 6), 0}};
  disk_.has_originals = setup_.folder && in(1, 3);
  if (disk_.has_originals) disk_.files.text = Content::kOriginals;
  if (!setup_.folder) disk_.files = source_;
  if (in(2, 3)) program_.Restart(disk_);
  setup_.parent = setup_.verify && setup_.folder && in(1, 3);
  setup_.survival = setup_.parent && !setup_.mark && in(1, 2);
  setup_.watches = setup_.folder && !setup_.mark && in(1, 2);
  heard_.resize(setup_.signal + setup_.url);
  Note(setup_.ToString());
}

std::optional<std::string> Simulation::Run(const std::vector<Step>& steps) {
  Start(std::nullopt);
  for (const Step& step : steps) {
    if (!fault_) Take(step);
  }
  EndRewrite();
  if (!fault_) CheckRest();
  return fault_;
}

void Simulation::Take(const Step& step) {
  using Kind = Step::Kind;
  const uint32_t choice = step.choice;
  if (step.kind > Kind::kRevert) EndRewrite();
  if (step.kind > Kind::kWait) Note(NameOf(step.kind));
  const int text = static_cast<int>(choice % 18);
  switch (step.kind) {
    case Kind::kWork:
    case Kind::kFailJob:
      return Work(choice, step.kind == Kind::kFailJob);
    case Kind::kWait:
      now_ += std::chrono::milliseconds(choice % 16 == 0 ? choice % 70'000 : choice % 900);
      if (wake_ && now_ >= *wake_) Plan();
      return;
    case Kind::kEdit:
      return SetSource({text, source_.port}, false);
    case Kind::kEditPort:
      return SetSource({choice % 5 == 0 ? text : source_.text, static_cast<int>(choice / 32 % 4)},
                       false);
    case Kind::kRevert:
      return SetSource(history_[history_.size() - std::min<size_t>(2, history_.size())], false);
    case Kind::kRollback:
      if (setup_.watches && choice / 64 % 2 == 0)
        wanted_watched_ = static_cast<Watched>(choice / 128 % 2);
      if (setup_.folder) SetSource(history_[choice % history_.size()], true);
      return;
    case Kind::kReload:
      turned_out_.clear();
      return Tell(Retry{});
    case Kind::kEditAgentFile: {
      const auto record =
          delivery_->progress.looked ? std::optional(delivery_->record) : in_memory_;
      End();
      setup_.edits += static_cast<int>(choice % 2);
      setup_.in_order = choice % 3 == 0;
      return Start(record);
    }
    case Kind::kStop:
      Tell(Stop{});
      for (int work = 0; work < 100 && !pending_.empty(); ++work) Work(0, false);
      [[fallthrough]];
    case Kind::kCrash:
      return Crash(choice);
    case Kind::kDamage:
      if (!setup_.folder || !pending_.empty() || !disk_.files.ours() || delivery_->progress.change)
        return;
      Place({Content::kMixed});
      if (choice % 2 == 0) disk_.kept.reset();
      way_back_.clear();
      unseen_damage_ = true;
      return Tell(Disturbed{});
    case Kind::kProgramActs:
      if (std::exchange(program_.signalled, false) && program_.up) program_.Reload(disk_);
      return;
    case Kind::kProgramDies:
      return KillProgram();
    case Kind::kProgramStarts:
      return StartProgram();
    case Kind::kProgramDeaf:
      program_.deaf = !program_.deaf;
      return;
    case Kind::kEditWatched:
      return EditWatched(static_cast<Watched>(choice % 7 % 5));
    case Kind::kRewriteWatched:
      return BeginRewrite(choice % 2 == 0 ? Watched::kInvalid : Watched::kHarmful);
  }
}

void Simulation::Crash(uint32_t choice) {
  // A command that is running outlives hotconf.
  for (const Pending& pending : pending_) {
    if (pending.result || choice % 2 == 0) continue;
    if (pending.job.task == Task::kRestart) Perform(pending);
    if (pending.job.task == Task::kSwap) Place({Content::kMixed});
  }
  blind_ = blind_ || ((!setup_.folder || setup_.watches) && disk_.record != delivery_->record);
  End();
  if (choice % 3 == 0) SetSource({static_cast<int>(choice % 18), source_.port}, false);
  if (choice % 5 == 0) EditWatched(static_cast<Watched>(choice % 7 % 5));
  if (!setup_.state_dir && setup_.restart) held_port_ = source_.port;
  blind_ = blind_ || !setup_.saves();
  port_unknowable_ = port_unknowable_ || !setup_.saves();
  Start(std::nullopt);
}

void Simulation::KillProgram() {
  if (!std::exchange(program_.up, false) || !setup_.parent) return;
  const bool delivered = StatusOf(*delivery_).state == OutputState::kDelivered;
  probe_failed_ = true;
  Tell(Died{"it exited"});
  Require(!delivered || StatusOf(*delivery_).state == OutputState::kDelivered,
          "content that has passed its trial is blamed for a death");
}

void Simulation::StartProgram() {
  if (program_.up || !program_.Restart(disk_)) return;
  // hotconf restarts a program for the values that it has delivered, not for those that it tried.
  // With no record, it has delivered none until the first offer.
  const std::optional<Version>& live = delivery_->record.live;
  port_unknowable_ = disk_.files != committed_ || (live && live->damaged) ||
                     (!setup_.saves() && !delivery_->progress.offer);
  if (setup_.parent) Tell(Restarting{});
}

void Simulation::Start(std::optional<Record> in_memory) {
  if (!in_memory && disk_.record_lost) turned_out_.clear();
  in_memory_ = std::move(in_memory);
  delivery_.emplace(SettingsFor(setup_));
  Apply(*delivery_, Diverged{!rollback_ && !WatchedIsWanted()}, now_);
  Plan();
}

void Simulation::End() {
  const Progress& progress = delivery_->progress;
  const bool all_saved = pending_.empty() && !progress.change && disk_.record == delivery_->record;
  if (!all_saved) restart_excused_ = true;
  for (Heard& heard : heard_) heard.excused = true;
  pending_.clear();
  delivery_.reset();
}

void Simulation::SetSource(Content content, bool rollback) {
  const Content before = Wanted();
  history_.push_back(source_ = content);
  rollback_ = rollback;
  if (!rollback && disk_.watched != Watched::kEmptied && !rewriting_since_)
    wanted_watched_ = disk_.watched;
  ++generation_;
  Note("  the source is " + content.id());
  if (Wanted() != before || setup_.watches) turned_out_.clear();
  if (delivery_ &&
      (rollback || VersionOf(Wanted()).id == delivery_->record.live.value_or(Version{}).id)) {
    withdrawn_.insert(before);
  }
  withdrawn_.erase(Wanted());
  withdrawn_.erase({source_.text, held_port_});
  if (!setup_.folder) Place(Wanted());
  MakeOffer();
}

// Under a rollback, that changes nothing of what is in force.
void Simulation::EditWatched(Watched watched) {
  if (!setup_.watches || std::exchange(disk_.watched, watched) == watched) return;
  Note(fmt::format("  the watched file is {}", static_cast<int>(watched)));
  for (Heard& heard : heard_) heard = {};
  blind_ = blind_ || !(delivery_ && delivery_->progress.offer);
  turned_out_.clear();
  if (!rollback_ && watched != Watched::kEmptied) wanted_watched_ = watched;
  ++generation_;
  MakeOffer();
}

void Simulation::BeginRewrite(Watched meanwhile) {
  // A delivery makes up for only one for each offer.
  if (!setup_.watches || !WatchedIsWanted() || delivery_->progress.repeated) return;
  now_ += 1ms;
  rewriting_since_ = now_;
  now_ += 1ms;
  disk_.watched = meanwhile;
  way_back_.clear();
  Tell(Unsettled{.writing = true});
}

void Simulation::EndRewrite() {
  if (!rewriting_since_) return;
  Note("  the watched file is whole again");
  disk_.watched = wanted_watched_;
  turned_out_.clear();
  for (Heard& heard : heard_) heard.excused = true;
  for (const Notice& notice : Apply(*delivery_, Rewritten{*rewriting_since_}, now_))
    CheckNotice(notice);
  rewriting_since_.reset();
  Tell(Unsettled{});
}

void Simulation::MakeOffer() {
  watched_was_invalid_ = rollback_ && !WatchedIsWanted() &&
                         (watched_was_invalid_ || disk_.watched == Watched::kInvalid ||
                          wanted_watched_ == Watched::kInvalid);
  if (!delivery_) return;
  for (Heard& heard : heard_) heard.excused = heard.excused || !WatchedIsWanted();
  if (setup_.watches && !rewriting_since_) {
    for (const Notice& notice : Apply(*delivery_, Diverged{!rollback_ && !WatchedIsWanted()}, now_))
      CheckNotice(notice);
  }
  if (!delivery_->progress.looked) return;
  if (!setup_.folder) Place(Wanted());
  withdrawn_.erase(Wanted());
  Offer offer{.wanted = VersionOf(Wanted()),
              .rollback = rollback_,
              .out_of_reach = rollback_ && !WatchedIsWanted() && !rewriting_since_};
  if (setup_.restart && held_port_ != source_.port)
    offer.held = VersionOf({source_.text, held_port_});
  Tell(offer);
}

void Simulation::Tell(const Event& event) {
  for (const Notice& notice : Apply(*delivery_, event, now_)) CheckNotice(notice);
  Plan();
}

void Simulation::Plan() {
  // A call or a restart that is cancelled may have had its effect; a job on the disk never is.
  std::erase_if(pending_, [this](const Pending& pending) {
    return !Awaits(*delivery_, pending.job.id) && (pending.job.id % 2 == 0 || !pending.result);
  });
  const delivery::Work work = Next(*delivery_, now_);
  wake_ = work.wake;
  for (const Job& job : work.start) {
    CheckStart(job);
    pending_.push_back({job, job.task == Task::kSave ? delivery_->record : Record{}});
    Apply(*delivery_, Started{job}, now_);
  }
  CheckStatus();
}

void Simulation::Work(uint32_t choice, bool fail) {
  if (pending_.empty()) {
    if (!wake_) return;
    now_ = std::max(now_, *wake_);
    return Plan();
  }
  const auto pending = pending_.begin() + static_cast<ptrdiff_t>(choice % pending_.size());
  const Job job = pending->job;
  if (!pending->result) {
    Note(fmt::format("{} {}{}", NameOf(job.task), job.version ? job.version->id : "",
                     fail ? " fails" : ""));
    pending->result = fail ? Fail(job, choice / 8) : Perform(*pending);
    // Nothing else may change the folder between a look at it and the word of that.
    if (job.task != Task::kLook && job.task != Task::kRelease) return;
  }
  const Finished finished{job.id, *std::move(pending->result)};
  pending_.erase(pending);
  if (tracing_) Note(fmt::format("  ({} returns)", NameOf(job.task)));
  if (job.task == Task::kStage && std::holds_alternative<Staged>(finished.result) &&
      job.purpose == Purpose::kRepair) {
    unseen_damage_ = false;
  }
  Tell(finished);
  if (job.task == Task::kLook || job.task == Task::kRelease) MakeOffer();
}

bool Simulation::RunCheck(const Job& job, const Content& content) {
  const bool staged = job.task == Task::kCheckStaged && !setup_.check_is_bare;
  const Content& seen = staged ? content : disk_.files;
  const bool ok =
      !seen.fails_check() && seen.text != Content::kNothing && disk_.watched != Watched::kInvalid;
  if (ok && job.task == Task::kCheckInPlace) passed_.emplace(seen, disk_.watched);
  if (job.task == Task::kCheckStaged && !ok) failed_staged_.insert(content);
  // A check that has changed its mind is reason enough to try again.
  if (job.task == Task::kCheckStaged && ok && failed_staged_.erase(content) > 0) {
    turned_out_.erase(content);
  }
  return ok;
}

Simulation::Result Simulation::Perform(const Pending& pending) {
  const Job& job = pending.job;
  const Content content = job.version ? ContentOf(*job.version) : Content{};
  const auto answer = [](bool ok, bool reached = true) {
    return Answered{ok, reached, ok ? "" : "no"};
  };
  if (job.check_first && disk_.fails_check()) return Failed{"the check fails"};
  switch (job.task) {
    case Task::kLook:
      return Look();
    case Task::kStage: {
      const bool takes_over = disk_.files.text == Content::kOriginals && content.ours();
      return Staged{.differs = setup_.folder && disk_.files != content,
                    .takes_over = takes_over,
                    .replaces = takes_over,
                    .copy_lost = !disk_.kept};
    }
    case Task::kCheckStaged:
    case Task::kCheckInPlace:
      return answer(RunCheck(job, content));
    case Task::kProbeBefore:
      return answer(program_.Passes(job.mark));
    case Task::kProbe: {
      probe_passed_ = probe_passed_ || program_.Passes(job.mark);
      mark_seen_ = mark_seen_ || (!job.mark.empty() && program_.Passes(job.mark));
      probe_failed_ = probe_failed_ || !program_.Passes(job.mark);
      return answer(program_.Passes(job.mark), program_.up);
    }
    case Task::kKeep:
      disk_.kept = job.version ? std::optional(Copy{content, job.version->verified}) : std::nullopt;
      return Done{};
    case Task::kSwap:
      if (job.purpose != Purpose::kDeliver) {
        for (const Rejection& rejection : delivery_->record.rejections) {
          if (rejection.id == disk_.files.id() && disk_.files == Wanted())
            turned_out_.insert(disk_.files);
        }
      }
      Place(content);
      unseen_damage_ = false;
      return Swapped{.copy_lost = job.purpose == Purpose::kRestore};
    case Task::kSweep:
      return Swept{};
    case Task::kCall:
      return Call(job);
    case Task::kRestart:
      port_unknowable_ = false;
      return answer(program_.Restart(disk_));
    case Task::kSave:
      disk_.record = pending.record;
      disk_.record_lost = false;
      return Done{};
    case Task::kRelease:
      Require(program_.port == content.port || !program_.up || port_unknowable_ || restart_excused_,
              "a hold was ended for a program that does not have the value");
      held_port_ = content.port;
      ++generation_;
      return Done{};
  }
  return Done{};
}

Simulation::Result Simulation::Fail(const Job& job, uint32_t choice) {
  const bool touched = job.task == Task::kSwap && choice % 2 == 0;
  if (touched) Place({Content::kMixed});
  if (job.task == Task::kSave) {
    disk_.record.reset();
    disk_.record_lost = true;
  }
  return Failed{"no descriptors", touched};
}

Simulation::Result Simulation::Look() const {
  Looked looked{in_memory_.value_or(disk_.record.value_or(Record{.lost = disk_.record_lost}))};
  looked.stored = !in_memory_;
  const auto found = [](const Content& content) {
    return Version{.id = content.id(), .fingerprint = "of " + content.id()};
  };
  if (setup_.folder) looked.found = found(disk_.files);
  if (disk_.kept) {
    looked.kept = found(disk_.kept->content);
    looked.kept->verified = disk_.kept->verified;
  }
  return looked;
}

Simulation::Result Simulation::Call(const Job& job) {
  if (!program_.up) return Answered{false, false, "down"};
  if (IsSignal(job.target)) {
    program_.signalled = program_.signalled || !program_.deaf;
  } else if (!program_.Reload(disk_)) {
    return Answered{false, true, "refused"};
  }
  heard_[job.target].current = !rewriting_since_;
  return Answered{true};
}

void Simulation::Place(Content content) {
  if (content == disk_.files) return;
  if (content.port != disk_.files.port || !disk_.files.ours()) restart_excused_ = true;
  disk_.files = content;
  for (Heard& heard : heard_) heard = {};
  blind_ = !setup_.folder && !(delivery_ && delivery_->progress.offer);
}

void Simulation::ComeToRest() {
  program_.deaf = false;
  const TimePoint end = now_ + 4min;
  for (int work = 0; !fault_ && (now_ < end || !pending_.empty()); ++work) {
    Require(work < 20'000, "it never comes to rest");
    if (pending_.empty()) {
      StartProgram();
      if (std::exchange(program_.signalled, false) && program_.up) program_.Reload(disk_);
      if (!wake_) return;
    }
    Work(0, false);
  }
}

Version Simulation::VersionOf(const Content& content) const {
  const std::string watched =
      setup_.watches ? fmt::format("+{}", static_cast<int>(wanted_watched_)) : "";
  return {.id = content.id() + watched,
          .fingerprint = "of " + content.id(),
          .generation = generation_,
          .mark = setup_.mark ? content.id() : "",
          .stamps = setup_.restart ? std::optional(Stamps{{"port", std::to_string(content.port)}})
                                   : std::nullopt,
          .watched = watched};
}

Content Simulation::ContentOf(const Version& version) const {
  const std::string id = version.fingerprint.substr(3);
  if (id.empty()) return {disk_.has_originals ? Content::kOriginals : Content::kNothing};
  return {std::stoi(id), std::stoi(id.substr(id.find('/') + 1))};
}

void Simulation::Note(const std::string& line) {
  if (tracing_) trace_ += line + "\n";
}

}  // namespace hotconf::delivery::model
