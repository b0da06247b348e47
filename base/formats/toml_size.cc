#include "base/formats/toml_size.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/document/encoding.h"

namespace hotconf {
namespace {

// The length of the string at the start of `text`, with its quotes.
size_t TomlStringLength(std::string_view text) {
  const char quote = text.front();
  const bool long_form = text.size() > 2 && text[1] == quote && text[2] == quote;
  const std::string_view delimiter = text.substr(0, long_form ? 3 : 1);
  size_t at = delimiter.size();
  while (at < text.size() && !text.substr(at).starts_with(delimiter)) {
    at += quote == '"' && text[at] == '\\' ? 2 : 1;
  }
  // The content of the long form may end in quotes of its own.
  return std::min(long_form ? text.find_first_not_of(quote, at) : at + 1, text.size());
}

// Of a well-formed text, counts no more than DocumentBuilder will, to which a key is a value too.
class TomlGauge {
 public:
  void See(char mark) {
    switch (mark) {
      case '\n':
        if (open_.empty()) StartKey(0);
        break;
      case '.':
        depth_ += in_key_ ? 1 : 0;
        tables_ += in_key_ ? 1 : 0;
        break;
      case '=':
        in_key_ = false;
        ++values_;
        break;
      case '[':
      case '{':
        Open(mark);
        break;
      case ']':
      case '}':
        if (!open_.empty()) open_.pop_back();
        break;
      case ',':
        ++values_;
        if (!open_.empty() && open_.back().table) StartKey(open_.back().depth);
        if (!open_.empty() && !open_.back().table) StartItem(open_.back().depth);
        break;
      default:
        break;
    }
  }

  std::optional<Error> Excess(const Limits& limits) const {
    if (depth_ > limits.depth) return OverLimit("nests deeper", "depth", limits.depth);
    if (values_ > limits.nodes) return OverLimit("has more values", "nodes", limits.nodes);
    if (tables_ <= limits.entries) return std::nullopt;
    return OverLimit("has more [[headers]] and dots in keys", "entries", limits.entries);
  }

 private:
  struct Bracket {
    bool table;
    size_t depth;
  };

  void Open(char mark) {
    const bool header = in_key_ && mark == '[';
    if (header && !open_.empty()) ++tables_;
    open_.push_back({.table = mark == '{', .depth = ++depth_});
    in_key_ = header || mark == '{';
    ++values_;
  }
  void StartKey(size_t depth) {
    depth_ = depth;
    in_key_ = true;
  }
  void StartItem(size_t depth) {
    depth_ = depth;
    in_key_ = false;
  }

  std::vector<Bracket> open_;
  bool in_key_ = true;
  size_t depth_ = 0;  // Below the last header.
  size_t values_ = 0;
  size_t tables_ = 0;  // That toml++ may look for one by one.
};

}  // namespace

Result<void> CheckTomlSize(std::string_view text, const Limits& limits) {
  TomlGauge gauge;
  for (size_t at = 0; at < text.size();) {
    if (text[at] == '#') {
      at = text.find('\n', at);
    } else if (text[at] == '"' || text[at] == '\'') {
      at += TomlStringLength(text.substr(at));
    } else {
      gauge.See(text[at++]);
      if (std::optional<Error> excess = gauge.Excess(limits)) {
        excess->line = LineOf(text, at - 1);
        return *std::move(excess);
      }
    }
  }
  return {};
}

}  // namespace hotconf
