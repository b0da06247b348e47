// Expected failures are values: a Result holds either what was asked for or the reason why not.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace hotconf {

// The kinds of failure that a caller treats differently.
enum class ErrorCode {
  kInvalid,      // The input is wrong; trying again will not help.
  kNotFound,     // The file or object does not exist.
  kLimit,        // Past a limit, which the message names.
  kUnavailable,  // The outside world failed; a later try may work.
};

// Where some input came from. Errors only carry it, for the layers above, which define it.
struct Origin;

struct Error {
  std::string message;  // The cause and, where there is one, the remedy. Never a secret.
  ErrorCode code = ErrorCode::kInvalid;
  std::string source;  // The file or object at fault, for people. Two may look alike.
  std::string key;     // The entry or setting within it.
  int line = 0;        // From 1; 0 where unknown.
  // Of a fault in a configuration: what code goes by in place of `source`. Never shown or stored.
  std::shared_ptr<const Origin> origin;

  // "`action`: the system's text for `number`".
  static Error FromErrno(std::string_view action, int number);

  // This error, naming `where` as its source unless it has one.
  [[nodiscard]] Error In(std::string_view where) const;
  // "source:line: key: message", without the parts that are unknown.
  [[nodiscard]] std::string ToString() const;

  // Whether the two say the same, whatever their origins.
  bool operator==(const Error& other) const;
};

using Errors = std::vector<Error>;

// All of `errors` on one line.
std::string ToString(const Errors& errors);

// Everything that a check found. Any error refuses the input; warnings do not.
struct Findings {
  Errors errors;
  Errors warnings;
};

template <typename T>
class [[nodiscard]] Result {
 public:
  template <typename U = T>
  requires std::is_convertible_v<U, T> Result(U&& value)
      : state_(std::in_place_index<0>, std::forward<U>(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  bool ok() const { return state_.index() == 0; }
  // Requires !ok().
  const Error& error() const { return std::get<1>(state_); }

  // These require ok().
  T& operator*() & { return std::get<0>(state_); }
  const T& operator*() const& { return std::get<0>(state_); }
  T&& operator*() && { return std::get<0>(std::move(state_)); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }

 private:
  std::variant<T, Error> state_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Error error) : error_(std::move(error)) {}

  bool ok() const { return !error_.has_value(); }
  // Requires !ok().
  const Error& error() const { return error_.value(); }

 private:
  std::optional<Error> error_;
};

}  // namespace hotconf
