#include <algorithm>

#include "agent/roles/outputs/delivery/facts.h"
#include "simulation.h"

namespace hotconf::delivery::model {
namespace {

bool Has(const OutputStatus& status, Evidence evidence) {
  return std::ranges::count(status.evidence, evidence) > 0;
}

}  // namespace

void Simulation::Require(bool holds, const char* what) {
  if (holds || fault_) return;
  fault_ = what;
  Note(fmt::format("the folder has {}; the program is {}, with {} and port {}; the state is {}",
                   disk_.files.id(), program_.up ? "up" : "down", program_.loaded.id(),
                   program_.port, NameOf(StatusOf(*delivery_).state)));
}

void Simulation::CheckStart(const Job& job) {
  const Content content = job.version ? ContentOf(*job.version) : Content{};
  if (job.task == Task::kSwap) {
    ++effects_;
    if (job.purpose != Purpose::kDeliver) return;
    Require(!turned_out_.contains(content), "bad content is put in place again");
    Require(!withdrawn_.contains(content), "withdrawn content is put in place");
    Require(!content.fails_check() || !setup_.check || setup_.check_is_bare ||
                disk_.fails_check() || disk_.files.text == Content::kNothing ||
                watched_was_invalid_ || rewriting_since_,
            "content is put in place that failed the check where the old files pass");
  }
  if (job.task == Task::kCall || job.task == Task::kRestart) {
    ++effects_;
    Require(!rewriting_since_, "a half written file is announced");
    Require(unseen_damage_ || disk_.files == content,
            "a call is made for files that are not there");
    const bool invalid = content.fails_check() || disk_.watched == Watched::kInvalid;
    Require(!setup_.check || !invalid || job.check_first,
            "content that fails the check is announced");
    Require(disk_.watched != Watched::kEmptied || rollback_, "an emptied file is announced");
  }
  if (job.task == Task::kCall) {
    const Heard& heard = heard_[job.target];
    Require(!heard.current || heard.excused || setup_.mark, "a call is needless");
  }
  if (job.task == Task::kRestart) {
    Require(restart_excused_ || !program_.up || program_.port != content.port || disk_.record_lost,
            "a restart is needless");
    restart_excused_ = true;
  }
}

void Simulation::CheckNotice(const Notice& notice) {
  if (notice.kind == Notice::Kind::kVerifyFailed) {
    Require(probe_failed_, "content is blamed, though no probe has failed");
  }
  if (notice.kind == Notice::Kind::kWritten) probe_failed_ = false;
}

void Simulation::CheckStatus() {
  const std::optional<Version>& live = delivery_->record.live;
  if (!delivery_->progress.offer) return;
  if (live && ContentOf(*live) != committed_) {
    committed_ = ContentOf(*live);
    probe_passed_ = mark_seen_ = false;
  }
  const OutputStatus status = StatusOf(*delivery_);
  if (tracing_) Note(fmt::format("    -> {}", NameOf(status.state)));
  const std::optional<ExitCode> code = ExitCodeOf(status.state);
  Require(status.errors.empty() == (status.state < OutputState::kRefused), "an error has no state");
  if (!way_back_.empty()) {
    Require(
        way_back_.contains(disk_.files) || (disk_.kept && way_back_.contains(disk_.kept->content)),
        "the last verified files are gone");
  }
  const bool swapping = std::ranges::any_of(
      pending_, [](const Pending& pending) { return pending.job.task == Task::kSwap; });
  if (unseen_damage_ || rewriting_since_) return;
  if (code == ExitCode::kOk) CheckDelivered();
  if (swapping) return;
  CheckEvidence(status);
  const bool invalid_watched = disk_.watched == Watched::kInvalid || watched_was_invalid_ ||
                               wanted_watched_ == Watched::kInvalid;
  if (status.state == OutputState::kRefused) {
    Require(Wanted().fails_check() || invalid_watched, "good content is called refused");
  }
  const bool for_watched = status.state == OutputState::kRefused && invalid_watched;
  if (code == ExitCode::kFailed && setup_.folder && !for_watched) {
    Require(disk_.files != Wanted(), "content that is said to be out is in place");
  }
  if (status.state == OutputState::kUndone) {
    for (const Heard& heard : heard_) {
      Require(heard.current || delivery_->record.exposed || (setup_.watches && blind_),
              "undone, but the program was not told");
    }
  }
  if (status.has_files && setup_.folder) {
    Require(disk_.files.text != Content::kNothing, "ready without files");
  }
}

void Simulation::CheckEvidence(const OutputStatus& status) {
  if (Has(status, Evidence::kChecked))
    Require(passed_.contains({disk_.files, disk_.watched}), "not checked");
  if (Has(status, Evidence::kAnswered) && setup_.url) {
    Require(heard_.back().current || delivery_->record.exposed || blind_, "not answered");
  }
  Require(!setup_.survival || !Has(status, Evidence::kHealthy), "survival is taken for health");
  if (Has(status, Evidence::kHealthy) ||
      ((setup_.survival || MayReadOtherFiles(*delivery_)) &&
       delivery_->progress.probing.stage == Probing::Stage::kPassed)) {
    Require(probe_passed_, "not healthy");
    if (!way_back_.empty()) way_back_.insert(disk_.files);
  }
  if (Has(status, Evidence::kConfirmed)) Require(mark_seen_, "not confirmed");
}

void Simulation::CheckDelivered() {
  Require(disk_.files == Wanted() && WatchedIsWanted(), "delivered, but other files are in place");
  Require(!setup_.check || !disk_.fails_check(), "delivered, but it fails the check");
  Require(!setup_.verify || probe_passed_, "delivered, but not verified");
  for (size_t target = 0; target < heard_.size(); ++target) {
    const std::string& id = delivery_->settings.notify[target].id;
    const bool spared = !setup_.on_start && delivery_->record.told.at(id) == Told::kSpared &&
                        (blind_ || !ever_delivered_ || disk_.files == last_delivered_);
    Require(heard_[target].current || spared || blind_, "delivered, but the program was not told");
    heard_[target].excused = false;
    if (!spared && !IsSignal(target) && program_.up && !blind_) {
      Require(program_.loaded.text == disk_.files.text && program_.watched == disk_.watched,
              "delivered, but the program has other content");
    }
  }
  if (setup_.restart) {
    Require(!program_.up || program_.port == Wanted().port || port_unknowable_,
            "delivered, but the program runs with another port");
    Require(held_port_ == source_.port, "delivered, but a key is held");
  }
  restart_excused_ = false;
  ever_delivered_ = true;
  last_delivered_ = disk_.files;
  if (setup_.verify && setup_.folder) way_back_ = {disk_.files};
}

void Simulation::CheckRest() {
  Note("the faults stop");
  const bool sound = StatusOf(*delivery_).state == OutputState::kDelivered;
  ComeToRest();
  if (fault_) return;
  if (setup_.folder && setup_.check && committed_.text != Content::kMixed) {
    Require(!disk_.files.fails_check(), "refused content is left in place");
  }
  if (setup_.folder) Require(disk_.files == committed_, "withdrawn content is left in place");
  if (sound && Wanted().good() && disk_.watched <= Watched::kSecond && !setup_.mark) {
    Require(StatusOf(*delivery_).state == OutputState::kDelivered, "it did not stay delivered");
  }

  if (rollback_ && !WatchedIsWanted() && wanted_watched_ <= Watched::kSecond) {
    Note("the watched file is reverted while hotconf is down");
    End();
    EditWatched(wanted_watched_);
    Start(std::nullopt);
    ComeToRest();
    Require(!Wanted().good() || StatusOf(*delivery_).state == OutputState::kDelivered,
            "a rollback is stranded");
  }

  // A program that died during a trial gets good content undone, which takes the operator to retry.
  Note("a good edit follows");
  if (disk_.watched > Watched::kSecond) EditWatched(Watched::kFirst);
  SetSource({6 * 7, source_.port == Content::kBadPort ? 1 : source_.port}, false);
  ComeToRest();
  if (StatusOf(*delivery_).state == OutputState::kUndone && IsSuspect(*delivery_)) {
    Take({Step::Kind::kReload});
    ComeToRest();
  }
  Require(StatusOf(*delivery_).state == OutputState::kDelivered, "a good edit is stranded");
  const bool told = setup_.on_start || heard_.back().current;
  if (fault_ || !told || !program_.up) return;
  Require(program_.loaded == Wanted() || !setup_.restart || port_unknowable_,
          "the program lacks a good edit");

  Note("nothing changes");
  const int effects = effects_;
  Take({Step::Kind::kReload});
  ComeToRest();
  if (setup_.saves()) Take({Step::Kind::kCrash, 2});
  ComeToRest();
  Require(effects_ == effects, "something is done again for nothing");

  // With a healthy program, and a way to see that it is no longer, a bad edit must not stay.
  if (!setup_.verify || !setup_.folder) return;
  Note("a bad edit follows");
  const Content good = Wanted();
  SetSource({setup_.mark ? 5 : 4, source_.port}, false);
  EditWatched(disk_.watched == Watched::kFirst ? Watched::kSecond : Watched::kFirst);
  ComeToRest();
  Require(StatusOf(*delivery_).state == OutputState::kUndone && disk_.files == good &&
              program_.loaded == good,
          "a bad edit is not undone");
}

}  // namespace hotconf::delivery::model
