// The language of Go's text/template, with a tree as the dot (docs/templates.md). A template reads
// nothing but that tree, and no value is ever read as a template.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"
#include "base/document/document.h"

namespace hotconf::go_template {

struct Program;
class Run;

// Immutable; any thread.
class Template {
 public:
  // `name` is what the text may call itself by. Errors have a line.
  static Result<Template> Parse(std::string_view name, std::string_view text,
                                const Limits& limits = {});

 private:
  friend class Renderer;

  std::shared_ptr<const Program> program_;
};

struct Filled {
  struct Span {
    size_t offset = 0;
    size_t size = 0;
  };

  std::string text;
  std::vector<Span> confidential;  // The parts of `text` that were made from such nodes, in order.
  // Every node below the root that `text` may depend on; some more than once.
  std::vector<const Node*> reached;
  bool marked = false;  // It called `mark`.
};

// Fills templates from one tree, and counts the steps of all of them against one limit. One thread.
class Renderer {
 public:
  // Whether an error must keep a node's content to itself, and all that is made from it.
  using Confidential = std::function<bool(const Node&)>;

  // `tree` must outlive this.
  Renderer(const Node& tree, Confidential confidential, const Limits& limits = {});
  ~Renderer();

  // With `member`, a node of the tree, that is the dot and its name is `key`. An error has the
  // template's line and, where one is at fault, the key.
  Result<Filled> Fill(const Template& recipe, std::string_view mark = "",
                      const Node* member = nullptr);

 private:
  std::unique_ptr<Run> run_;
};

}  // namespace hotconf::go_template
