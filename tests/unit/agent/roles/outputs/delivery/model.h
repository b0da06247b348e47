// The world that a simulated delivery lives in: a source, a folder and a program.
#pragma once

#include <fmt/core.h>

#include <compare>
#include <optional>
#include <string>

#include "agent/roles/outputs/delivery/record.h"

namespace hotconf::delivery::model {

// One file's content: a reloadable number and a restart-only one.
struct Content {
  static constexpr int kNothing = -1;    // An empty folder.
  static constexpr int kOriginals = -2;  // Written by hand, and good.
  static constexpr int kMixed = -3;      // Half of a swap, or damaged.
  static constexpr int kBadPort = 2;

  int text = kNothing;
  int port = 0;

  bool fails_check() const { return text == kMixed || (text >= 0 && text % 6 == 3); }
  bool unhealthy() const { return text >= 0 && text % 6 == 4; }
  // The program refuses to reload it, and stays healthy on what it had.
  bool refused() const { return fails_check() || text == kNothing || (text >= 0 && text % 6 == 5); }
  bool starts() const { return !refused() && port != kBadPort; }
  bool good() const { return starts() && !unhealthy(); }
  bool ours() const { return text != kNothing && text != kOriginals; }

  std::string id() const { return ours() ? fmt::format("{}/{}", text, port) : ""; }
  auto operator<=>(const Content&) const = default;
};

// A file that the program reads beside the folder, and that hotconf only watches.
enum class Watched { kFirst, kSecond, kInvalid, kHarmful, kEmptied };

struct Copy {
  Content content;
  bool verified = false;
};

struct Disk {
  Content files;
  Watched watched = Watched::kFirst;
  bool has_originals = false;  // They are what is left without hotconf's files.
  std::optional<Copy> kept;
  std::optional<Record> record;
  bool record_lost = false;

  bool fails_check() const { return files.fails_check() || watched == Watched::kInvalid; }
};

struct Program {
  bool up = false;
  bool deaf = false;
  bool signalled = false;  // It has yet to act on that.
  Content loaded;
  Watched watched = Watched::kFirst;
  int port = 0;

  bool Reload(const Disk& disk) {
    if (disk.files.refused() || disk.fails_check()) return false;
    loaded = disk.files;
    watched = disk.watched;
    return true;
  }
  bool Restart(const Disk& disk) {
    up = disk.files.starts() && !disk.fails_check();
    signalled = false;
    loaded = disk.files;
    watched = disk.watched;
    port = disk.files.port;
    return up;
  }
  bool Passes(const std::string& mark) const {
    return up && !loaded.unhealthy() && watched != Watched::kHarmful &&
           (mark.empty() || mark == loaded.id());
  }
};

// What the agent file says, and where hotconf runs.
struct Setup {
  bool folder = false;
  bool state_dir = false;
  bool check = false;
  bool check_is_bare = false;  // It reads the live files, whatever is staged.
  bool signal = false;
  bool url = false;
  bool on_start = false;
  bool in_order = false;
  bool restart = false;
  bool verify = false;
  bool mark = false;
  bool parent = false;    // hotconf runs the program, and so hears of its deaths and starts.
  bool survival = false;  // Its `verify` is only that the program lives through a trial.
  bool watches = false;   // It has a `watchOnly` source beside its folder.
  int edits = 0;          // Of the targets, which gives them new ids.

  bool saves() const { return state_dir || folder; }
  std::string ToString() const {
    return fmt::format(
        "folder={:d} stateDir={:d} check={:d} bare={:d} signal={:d} url={:d} onStart={:d} "
        "inOrder={:d} restart={:d} verify={:d} mark={:d} parent={:d} survival={:d} "
        "watches={:d}",
        folder, state_dir, check, check_is_bare, signal, url, on_start, in_order, restart, verify,
        mark, parent, survival, watches);
  }
};

}  // namespace hotconf::delivery::model
