// Sets aside the candidates of a verdict that are at fault and may be isolated.
#pragma once

#include <vector>

#include "config/verdict.h"

namespace hotconf {

// `errors` are those of a verdict on `verdict.used`. For each candidate that is set aside, proposes
// its stand-in and adds its faults to `verdict.isolated`. False if there is none.
//
// Those that would then win a faulty key, and be at fault for it in turn, go at once: many objects
// with one invalid key must not take a verdict each.
bool SetAsideFaulty(const RulesPtr& rules, const std::vector<Candidate>& candidates,
                    const Errors& errors, std::vector<LayerPtr>& proposed, Verdict& verdict);

}  // namespace hotconf
