// What of a delivery must outlast the process. Contents and values appear only as keyed hashes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace hotconf::delivery {

// For each restart-only key in some content: a hash of its value.
using Stamps = std::map<std::string, std::string>;

// Among the running stamps: the program started on other watched files than the live version has.
inline constexpr const char* kOtherWatched = "(watched)";

// One content of an output, and what has been learnt of it.
struct Version {
  std::string id;           // Equal for equal content. Empty for a folder with nothing in it yet.
  std::string fingerprint;  // Of the names and bytes alone: finds it again on the disk.
  uint64_t generation = 0;  // The newest that gave it; 0 if unknown.
  std::string mark;         // Empty if it has none.
  std::optional<Stamps> stamps;  // Nothing if unknown, or without `restart`.
  std::string checked_by;        // The Settings::check that it has passed, in place.
  bool verified = false;
  bool damaged = false;  // Found on the disk, and not as hotconf left it.
  // The sources and lists that gave it content, and so may not be emptied. Nothing if unknown.
  std::optional<std::set<std::string>> filled;
  // Of the files that the output only watches, and so cannot put back. Empty if none or unknown.
  std::string watched;

  bool operator==(const Version&) const = default;
};

enum class Told {
  kOwed,
  kSpared,  // By `onStart: false`.
  kAccepted,
};

enum class Gate { kCheck, kVerify, kEmptiness };

// Content that is not to be put in place again until the operator asks.
struct Rejection {
  std::string id;
  uint64_t generation = 0;
  Gate gate = Gate::kCheck;
  std::string reason;
  bool recheck = false;   // The check can be run on it again without putting it in place.
  bool reported = false;  // Its end has been given as a Notice.

  bool operator==(const Rejection&) const = default;
};

// Restart-only values that were in a change which was undone.
struct Suspect {
  Stamps stamps;
  std::string reason;
  bool proven = false;  // The change had nothing else in it.

  bool operator==(const Suspect&) const = default;
};

// A swap that may have begun, and whose content has not yet become the live one.
struct Swap {
  Version to;
  bool healthy_before = false;

  bool operator==(const Swap&) const = default;
};

struct Record {
  bool lost = false;            // This stands in for one that could not be read.
  std::optional<Version> live;  // What the program has, or is to be told of.
  std::optional<Swap> swap;
  std::map<std::string, Told> told;  // Of `live`, by CallSettings::id.
  // Other files have been in place, so the program may have read them, as by starting.
  bool exposed = false;
  bool out_of_reach = false;  // As in the latest Offer.

  // What the program started with. An empty stamp is a value that is not known.
  Stamps running;
  // What is to be made of a key that is missing there, when the first offer comes.
  enum class Missing { kAsOffered, kUnknown, kAbsent } missing = Missing::kAsOffered;
  bool restarted = false;  // For `live`.

  // The way back: the last version to pass `verify`, or else the one before the change.
  std::optional<Version> fallback;
  bool on_trial = false;  // The program was healthy before the changes not yet verified.
  std::vector<Rejection> rejections;
  std::optional<Suspect> suspect;
  std::string check;  // The Settings::check that the rejections are from.

  bool operator==(const Record&) const = default;
};

}  // namespace hotconf::delivery
