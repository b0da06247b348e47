#include "agent/engine/rollout/pacer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace hotconf::rollout {

std::string_view NameOf(RolloutStatus::State state) {
  constexpr std::array kNames = {"current", "waiting", "blocked", "halted", "due"};
  return kNames.at(static_cast<size_t>(state));
}

Pacer::Pacer(Loop& loop, Logger logger, FleetView& fleet, std::string source, Schedule schedule,
             Hooks hooks)
    : logger_(logger),
      fleet_(fleet),
      source_(std::move(source)),
      schedule_(std::move(schedule)),
      hooks_(std::move(hooks)),
      timer_(loop),
      subscription_(fleet.Subscribe([this] { Reconsider(); })) {
  Status();  // Starts the watches, so that a missing right shows before it matters.
}

void Pacer::Restore(RolloutRecord record) {
  record_ = std::move(record);
  restored_ = true;
}

std::vector<std::string> Pacer::Admitted() const {
  if (record_.taken.empty()) return {};
  if (due_) return {record_.taken, record_.waiting};
  return {record_.taken};
}

void Pacer::Defer(const std::string& digest) {
  if (std::exchange(record_.waiting, digest) != digest) {
    record_.waiting_seen = WallNow();
    due_ = false;
  }
  Reconsider();
}

void Pacer::Accept(const std::string& digest, uint64_t generation) {
  if (digest != record_.taken) {
    const bool scheduled = digest == record_.waiting;
    const bool returned = digest == record_.last_good;
    const Result<Standing> standing = fleet_.StandingOf(source_, record_.taken);
    const bool first_and_sound =
        record_.last_good.empty() && record_.failure.empty() && !(standing.ok() && standing->halt);
    record_ = {.taken = digest,
               // Content with no wave ahead of it is as old as can be.
               .taken_seen = scheduled && !returned ? record_.waiting_seen : WallTime(),
               .taken_generation = generation,
               .last_good = TakenIsProven() || first_and_sound ? record_.taken : record_.last_good};
    restored_ = false;
    unscheduled_ = !scheduled;
  }
  record_.waiting.clear();
  due_ = false;
  Reconsider();
}

void Pacer::ReportFailure(uint64_t last_good_generation, uint64_t generation,
                          const std::string& reason) {
  const bool between =
      last_good_generation < record_.taken_generation && record_.taken_generation <= generation;
  // A new process knows of no good generation, but content that had proven itself is not to blame.
  if (record_.taken.empty() || !between || (restored_ && TakenIsProven())) return;
  record_.failure = reason;
  record_.failure_recorded = false;
  Reconsider();
}

RolloutStatus Pacer::Status() const {
  RolloutStatus status{.digest = record_.waiting.empty() ? record_.taken : record_.waiting};
  const Result<Standing> standing = fleet_.StandingOf(source_, status.digest);
  const std::optional<Labels> labels = schedule_.needs_labels() ? fleet_.labels() : Labels();
  if (labels) status.wave = schedule_.WaveOf(fleet_.node(), *labels) + 1;
  if (standing.ok()) status.halt = standing->halt;
  if (!standing.ok() && standing.error().code != ErrorCode::kNotFound) {
    status.problem = standing.error();
  } else if (const std::optional<Error> unwritten = fleet_.WriteProblem()) {
    status.problem = unwritten;
  } else if (schedule_.needs_labels()) {
    status.problem = fleet_.NodeProblem();
  }

  if (!record_.waiting.empty()) {
    DescribeWaiting(standing, status);
  } else if (status.halt) {
    status.note = "the content in force is " + status.halt->ToString();
  } else if (unscheduled_) {
    status.note = "with no saved content, the newest was taken without waiting for a wave";
  }
  return status;
}

void Pacer::DescribeWaiting(const Result<Standing>& standing, RolloutStatus& status) const {
  if (status.halt) {
    status.state = RolloutStatus::State::kHalted;
    status.note = "a change is " + status.halt->ToString();
    return;
  }
  status.state = RolloutStatus::State::kDue;
  if (record_.waiting == record_.last_good && !TakenIsProven()) return;
  if (standing.ok() && standing->promoted) return;
  if (!standing.ok() || !status.wave) {
    status.state = RolloutStatus::State::kBlocked;
    status.note =
        fmt::format("a change waits until the {} can be read", standing.ok() ? "Node" : "Lease");
    return;
  }
  const Duration after = schedule_.waves.at(*status.wave - 1).after;
  // The first wave has nobody to hear from.
  const WallTime due = after == Duration::zero() ? WallTime()
                                                 : std::max<WallTime>(record_.waiting_seen + after,
                                                                      standing->trusted_from);
  if (WallNow() >= due) return;
  status.state = RolloutStatus::State::kWaiting;
  status.due = due;
  status.note =
      fmt::format("a change waits for wave {}, due at {}", *status.wave, FormatTime(due, 0));
}

bool Pacer::TakenIsProven() const {
  const Result<Standing> standing = fleet_.StandingOf(source_, record_.taken);
  if (!record_.failure.empty() || (standing.ok() && standing->halt)) return false;
  return WallNow() >= record_.taken_seen + schedule_.length();
}

void Pacer::Reconsider() {
  if (!record_.failure.empty() && !record_.failure_recorded) {
    const Result<Standing> standing = fleet_.StandingOf(source_, record_.taken);
    record_.failure_recorded = standing.ok() && standing->halt;
  }
  const bool owed = !record_.failure.empty() && !record_.failure_recorded;
  fleet_.Record(source_, owed ? std::optional(halt::Halt{source_, record_.taken, fleet_.node(),
                                                         record_.failure, WallNow()})
                              : std::nullopt);

  const RolloutStatus status = Status();
  if (std::exchange(logged_note_, status.note) != status.note && !status.note.empty()) {
    logger_.Info("rollout",
                 {{"source", source_}, {"digest", status.digest}, {"note", status.note}});
  }
  timer_.Stop();
  if (status.due) {
    // The timer is monotonic and the due time is not: look again, in case the clock is set.
    constexpr Duration kLongestSleep = std::chrono::minutes(1);
    timer_.Start(std::min<Duration>(*status.due - WallNow(), kLongestSleep),
                 [this] { Reconsider(); });
  }
  const bool due = status.state == RolloutStatus::State::kDue;
  if (std::exchange(due_, due) != due) hooks_.admitted_changed();
  hooks_.changed();
}

}  // namespace hotconf::rollout
