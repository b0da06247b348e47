#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "agent/roles/outputs/render/quoting.h"
#include "base/core/result.h"
#include "base/document/limits.h"
#include "config/snapshot.h"

namespace hotconf::render {

// A Mustache template over the tree, in which any key is a name too. Unlike plain Mustache it
// escapes no HTML, takes
// `{{key | json}}`, `| yaml` and `| shell`, and fails on a missing name unless a section asks with
// `{{#key?}}`. A value is never read as a template. Immutable; any thread.
class Template {
 public:
  struct Piece {
    enum class Kind { kText, kLineEnd, kComment, kVariable, kSection, kInvertedSection };

    Kind kind = Kind::kText;
    std::string text;  // Of a tag, the name.
    int line = 0;
    Quoting quoting = Quoting::kNone;
    bool optional = false;
    std::vector<Piece> children;
  };

  struct Filled {
    std::string text;
    std::set<std::string> keys;       // Those that it depends on, whether or not they have a value.
    std::set<std::string> witnesses;  // It depends only on their being there, to make a mapping.
  };

  // Errors have a line.
  static Result<Template> Parse(std::string_view text, const Limits& limits = {});

  // `values` are from AllValues(). An error has the template's line, and quotes no value.
  Result<Filled> Fill(const std::vector<ValuePtr>& values, const Limits& limits = {}) const;

 private:
  std::vector<Piece> pieces_;
};

}  // namespace hotconf::render
