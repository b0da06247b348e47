// What bounds a template's time and memory. Nothing is given back, so one count bounds both: all
// that a template makes costs a step for each 16 bytes. Everything here throws Fault at its limit.
#pragma once

#include <string>
#include <string_view>

#include "base/document/limits.h"

namespace hotconf::go_template {

class Budget {
 public:
  static constexpr size_t kStepBytes = 16;

  // One level of nesting, for as long as it lives.
  class Level {
   public:
    explicit Level(Budget& budget);
    Level(const Level&) = delete;
    ~Level() { --budget_.depth_; }

   private:
    Budget& budget_;
  };

  explicit Budget(const Limits& limits);

  void Step(size_t steps = 1) { Make(steps * kStepBytes); }
  // For bytes that are only compared, searched or hashed.
  void Read(size_t bytes) { Make(bytes / 2); }
  void Make(size_t bytes) {
    if (bytes > left_) Exhausted();
    left_ -= bytes;
  }
  // For `count` things of that size, however many they are.
  void Make(size_t count, size_t bytes) { Make(count > left_ ? count : count * bytes); }

  size_t bytes_left() const { return left_; }
  const Limits& limits() const { return limits_; }
  [[noreturn]] void Exhausted() const;

 private:
  Limits limits_;
  size_t left_;
  size_t depth_ = 0;
};

// Text that is paid for before it grows, and stays within limits.entryBytes.
class Buffer {
 public:
  explicit Buffer(Budget& budget) : budget_(budget) {}

  void Add(std::string_view more) {
    Admit(more.size());
    text_ += more;
  }
  void Add(size_t count, char c) {
    Admit(count);
    text_.append(count, c);
  }

  const std::string& text() const { return text_; }
  std::string Take() && { return std::move(text_); }

 private:
  void Admit(size_t bytes);

  Budget& budget_;
  std::string text_;
};

}  // namespace hotconf::go_template
