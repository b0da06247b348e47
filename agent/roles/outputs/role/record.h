// What has been delivered, and what is still owed. Contents and values appear only as keyed hashes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"
#include "base/loop/background_writer.h"

namespace hotconf::outputs {

// Of one output.
struct Record {
  // A restart-only key on its way to the program.
  struct Restart {
    std::string before;   // The value that the program had when the key was first held.
    std::string running;  // The value that it has now. Empty if that is unknown.
    bool operator==(const Restart&) const = default;
  };

  std::string placed;                    // The Version::id in place.
  uint64_t placed_generation = 0;        // When it was put there.
  std::map<std::string, bool> accepted;  // By target: whether it has accepted `placed`.
  std::map<std::string, Restart> restarts;

  std::string verified;  // The last Version::id to pass `verify`.
  uint64_t verified_generation = 0;
  bool on_trial = false;  // The program was healthy before the changes not yet verified.
  std::string undone;     // The Version::id that failed, and is not to be tried again.
  std::string undone_because;

  bool operator==(const Record&) const = default;
};
using Records = std::map<std::string, Record>;  // By output.

std::string SerializeRecords(const Records& records);
Result<Records> ParseRecords(std::string_view text);

// Keeps the records in one file. Loop thread only.
class RecordKeeper {
 public:
  // Reads `file`, blocking. If that is empty, nothing outlasts the process. Unreadable records
  // count as none, which errs towards telling programs again. `changed` is for fault().
  RecordKeeper(Loop& loop, std::filesystem::path file, std::function<void()> changed);

  Records& records() { return records_; }
  // Writes them if they have changed. `then` runs once that has been tried, which may be at once.
  void Save(std::function<void()> then = nullptr);
  // Why they could not be read, or last be written.
  const std::optional<Error>& fault() const { return fault_; }

 private:
  void OnOutcome(const Result<void>& outcome);

  const std::filesystem::path file_;
  const std::function<void()> changed_;
  Records records_;
  std::optional<Records> sent_;  // What the file holds or is about to. Nothing if that is unknown.
  std::optional<Error> fault_;
  BackgroundWriter writer_;
};

}  // namespace hotconf::outputs
