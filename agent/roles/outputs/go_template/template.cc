#include "agent/roles/outputs/go_template/template.h"

#include <utility>

#include "agent/roles/outputs/go_template/evaluator.h"
#include "agent/roles/outputs/go_template/fault.h"
#include "agent/roles/outputs/go_template/parser.h"
#include "base/core/text.h"

namespace hotconf::go_template {

Result<Template> Template::Parse(std::string_view name, std::string_view text,
                                 const Limits& limits) {
  try {
    Template parsed;
    parsed.program_ = std::make_shared<const Program>(ParseProgram(name, WithoutBom(text), limits));
    return parsed;
  } catch (const Fault& fault) {
    return fault.error;
  }
}

Renderer::Renderer(const Node& tree, Confidential confidential, const Limits& limits)
    : run_(std::make_unique<Run>(tree, std::move(confidential), limits)) {}

Renderer::~Renderer() = default;

Result<Filled> Renderer::Fill(const Template& recipe, std::string_view mark, const Node* member) {
  try {
    const Value dot = run_->Begin(mark, member);
    Filled filled = Evaluate(*recipe.program_, dot, *run_);
    filled.reached = run_->TakeReached();
    filled.marked = run_->marked();
    return filled;
  } catch (const Fault& fault) {
    return fault.error;
  }
}

}  // namespace hotconf::go_template
