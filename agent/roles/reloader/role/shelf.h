#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/roles/reloader/role/api.h"
#include "base/loop/timer.h"

namespace hotconf::reloader {

// Keeps one text in one ConfigMap, with the rights to create and update it. Changes that come while
// it is being written go into the next write, and a write that fails is tried again. Loop thread
// only.
class Shelf {
 public:
  using Done = std::function<void(const Result<void>&)>;
  static constexpr std::string_view kKey = "state.json";

  struct Place {
    std::string ns;
    std::string name;
    std::string owner;  // The value of kStateLabel.
  };

  // `text` gives what is to be stored. `on_write` hears how each write went.
  Shelf(Writer& writer, Place place, std::function<std::string()> text, Done on_write);

  const std::string& name() const { return place_.name; }
  bool exists() const { return exists_; }  // As far as it knows.
  bool pending() const { return changed_ || writing_; }
  bool failing() const { return failing_; }

  // Nothing is written before this.
  void Open(bool exists);
  // `done`, if any, hears of the first attempt to store the text as it is now.
  void Store(Done done = nullptr);

 private:
  void WriteAfter(Duration delay);
  void Send(bool may_switch);
  void Finish(const Result<void>& outcome);

  Writer& writer_;
  const Place place_;
  const std::function<std::string()> text_;
  const Done on_write_;
  bool open_ = false;
  bool exists_ = false;
  bool changed_ = false;
  bool writing_ = false;
  bool failing_ = false;
  std::vector<Done> next_;     // For the next write.
  std::vector<Done> current_;  // For the one in progress.
  Backoff backoff_{std::chrono::milliseconds(500), std::chrono::seconds(10)};
  Timer timer_;
  net::Call call_;
};

}  // namespace hotconf::reloader
