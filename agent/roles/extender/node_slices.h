// Where each Node of a filter or prioritize request starts and ends, so that it can be parsed
// alone. Nothing here checks the JSON: the caller must parse every slice, and their Surroundings().
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hotconf::extender {

// In order, with only a comma and white space between one and the next.
using Slices = std::vector<std::string_view>;

// Cuts at the bytes that kube-scheduler writes between Nodes, up to `most` slices. Empty if the
// body looks like its request by name, and null if it is laid out in another way. A Node or the Pod
// could hold those bytes too, but a wrong cut leaves a piece that is not JSON, so the guess is
// right if everything parses and `Nodes` is given once.
std::optional<Slices> GuessNodes(std::string_view body, size_t most);

// The first objects of Nodes.items in any layout, up to `most` or up to a fault. It indexes the
// whole body, which must be padded like an http::Body.
Slices FindNodes(std::string_view body, size_t most);

// `body` with "{}" in the place of `slices`, which must not be empty. That stand-in keeps the
// commas and brackets around it under the same rules.
std::string Surroundings(std::string_view body, const Slices& slices);

}  // namespace hotconf::extender
