#pragma once

#include <string>
#include <vector>

#include "agent/roles/outputs/delivery/delivery.h"

namespace hotconf::delivery {

// One call of Apply(). Its parts are in:
//
//   apply.cc         which event goes where, and what follows from any of them
//   resume.cc        squaring the record with what is found at the start
//   files.cc         a change's steps, up to the commit
//   program.cc       calls, the restart and probes
//   source_files.cc  what happens to the sources' own files, where the program reads those
class Transition {
 public:
  Transition(Delivery& delivery, TimePoint now)
      : delivery_(delivery),
        settings_(delivery.settings),
        record_(delivery.record),
        progress_(delivery.progress),
        now_(now) {}

  std::vector<Notice> Run(const Event& event) &&;

 private:
  using InPlace = Progress::InPlace;
  using Review = Progress::Review;
  using Step = Change::Step;

  void On(const Offer& offer);
  void On(const Diverged& diverged);
  void On(const Unsettled& unsettled);
  void On(const Rewritten& rewritten);
  void On(const Disturbed&);
  void On(const Retry&);
  void On(const Stop&);
  void On(const Restarting&);
  void On(const Died& died);
  void On(const Started& started);
  void On(const Finished& finished);
  void JudgeAfresh();
  void AdoptOffered(const Version& offered);
  void Settle();
  void SettleRejections();
  void Cancel(Task task);
  // Counts a failure, and puts off the next attempt.
  void Postpone(Attempts& attempts, std::string error, Duration first, Duration longest) const;

  void Resume(const Looked& looked);
  void ResumeTargets(bool record_lost);
  void ResumeFallback(const Looked& looked);
  void ResumeFiles(const Version& found);

  void BeginChange(const Job& job);
  void OnFilesResult(const Job& job, const Finished& finished);
  void OnSetback(Purpose purpose, const Failed& failed);
  void OnStaged(const Staged& staged);
  void OnChecked(const Answered& answer);
  void OnSwapped(const Swapped& swapped);
  void ProbeFirst();
  void KeepWayBack();
  void ReadyToSwap();
  void Commit();
  void Refuse(const std::string& reason, bool recheck);
  void Reject(Rejection rejection);
  void DropUnwantedChange();
  // Without committing it.
  void EndChange();
  void SettleReview();
  void SweepBy(TimePoint time);
  void GoTo(Step step) { change().step = step; }
  Change& change() { return progress_.change.value(); }

  // Every target is owed a call, and the program must be verified again.
  void Announce();
  void OnCalled(const Progress::Running& running, const Answered& answer);
  void OnProbed(const Answered& answer);
  void NoteHealth(const Answered& answer);
  void ForgetIllness();
  void OnProbeNotMade(const Failed& failed);
  void OpenWindow(Probing::Stage stage);
  void PassVerify();
  void FailVerify(const std::string& how);
  void RejectLive(const std::string& why);
  void SettleProgram();
  void SettleRestart();
  void SettleProbing();

  Delivery& delivery_;
  const Settings& settings_;
  Record& record_;
  Progress& progress_;
  const TimePoint now_;
  std::vector<Notice> notices_;
};

}  // namespace hotconf::delivery
