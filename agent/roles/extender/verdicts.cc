#include "agent/roles/extender/verdicts.h"

#include <algorithm>

namespace hotconf::extender {
namespace {

using scheduling::Objection;

bool HaveOneAuthor(const Objection& a, const Objection& b) {
  return a.policy == b.policy && a.resolvable == b.resolvable;
}

void CountObjections(std::string_view node, std::span<const Objection> objections,
                     std::vector<Verdicts::Count>& counts) {
  for (size_t i = 0; i < objections.size(); ++i) {
    if (i > 0 && HaveOneAuthor(objections[i], objections[i - 1])) continue;
    auto count = std::ranges::find_if(counts, [&](const Verdicts::Count& known) {
      return HaveOneAuthor(known.first, objections[i]);
    });
    if (count == counts.end()) count = counts.insert(count, {objections[i], node});
    ++count->nodes;
  }
}

}  // namespace

Verdicts Verdicts::Of(const scheduling::Evaluation& evaluation,
                      std::span<const scheduling::Candidate> nodes) {
  Verdicts verdicts;
  verdicts.refusals.resize(nodes.size());
  std::vector<Objection> objections;
  for (size_t i = 0; i < nodes.size(); ++i) {
    scheduling::PrefetchAfter(nodes, i);
    evaluation.Judge(nodes[i], objections);
    CountObjections(nodes[i].name, objections, verdicts.counts);
    if (const Objection* refusal = scheduling::Refusal(objections)) {
      verdicts.refusals[i] = *refusal;
    } else {
      ++verdicts.passed;
    }
  }
  return verdicts;
}

}  // namespace hotconf::extender
