// INI as Python's configparser reads it. The format has no escapes, so much cannot be written.
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/core/text.h"
#include "base/formats/readers.h"
#include "base/formats/writers.h"

namespace hotconf {
namespace {

// Whether a reader would strip something from a line of `text`.
bool HasSpaceAtAnEnd(const std::string& text) {
  return std::ranges::any_of(Split(text, '\n'),
                             [](std::string_view line) { return TrimUnicode(line) != line; });
}

// Why `member` cannot be a `key = value`, or "".
std::string_view IniObstacle(const Node& member) {
  static const RE2 kKey(R"([^\[#;=:\x00\r\n][^=:\x00\r\n]*)");
  static const RE2 kLostLine(R"(\n[#;]|\n$|[\x00\r])");
  if (!RE2::FullMatch(member.name, kKey) || HasSpaceAtAnEnd(member.name)) {
    return "its name is empty, starts with [, # or ;, or has =, :, a line end or outer space";
  }
  if (member.is_list()) return "it is a list";
  if (HasSpaceAtAnEnd(member.text)) return "a line of it starts or ends with space";
  if (RE2::PartialMatch(member.text, kLostLine)) {
    return "it ends with a line end, or has a CR, a zero byte or a line that starts with # or ;";
  }
  return "";
}

class IniWriter {
 public:
  explicit IniWriter(Errors& errors) : errors_(errors) {}

  // A mapping within a section is the section `[outer.inner]`.
  void Section(const Node& section, const std::string& name) {
    if (section.children.empty() || !std::ranges::all_of(section.children, &Node::is_map)) {
      Header(name);
    }
    std::set<std::string> keys;
    for (const Node& member : section.children) {
      if (member.is_map()) continue;
      if (const std::string_view obstacle = IniObstacle(member); !obstacle.empty()) {
        Refuse(name + "." + member.name, obstacle);
      } else if (!keys.insert(ToLower(member.name)).second) {
        Refuse(name + "." + member.name, "another key differs from it only in letter case");
      } else {
        Pair(member);
      }
    }
    for (const Node& member : section.children) {
      if (member.is_map()) Section(member, name + "." + member.name);
    }
  }

  void Refuse(const std::string& key, std::string_view obstacle) {
    errors_.push_back(
        {.message = fmt::format("cannot be written as INI: {}", obstacle), .key = key});
  }

  std::string Finish() && { return std::move(out_); }

 private:
  void Header(const std::string& name) {
    static const RE2 kName(R"([^\]\x00\r\n]+)");
    if (!RE2::FullMatch(name, kName)) Refuse(name, "its name is empty, or has ] or a line end");
    if (!sections_.insert(name).second) Refuse(name, "another section has the same name");
    out_ += fmt::format("{}[{}]\n", out_.empty() ? "" : "\n", name);
  }

  void Pair(const Node& member) {
    out_ += member.name + " =";
    std::string_view lead = " ";
    for (const std::string_view line : Split(member.text, '\n')) {
      out_.append(line.empty() ? "" : lead).append(line) += '\n';
      lead = "\t";
    }
  }

  Errors& errors_;
  std::string out_;
  std::set<std::string> sections_;
};

}  // namespace

std::string WriteIni(const Node& root, Errors& errors) {
  IniWriter writer(errors);
  for (const Node& member : root.children) {
    if (member.is_map()) {
      writer.Section(member, member.name);
    } else {
      writer.Refuse(member.name, "it is in no section; put it in a mapping");
    }
  }
  return std::move(writer).Finish();
}

}  // namespace hotconf
