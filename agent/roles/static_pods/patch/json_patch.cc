#include "agent/roles/static_pods/patch/json_patch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/core/text.h"
#include "base/document/pointer.h"
#include "base/document/scalars.h"

namespace hotconf::patch {
namespace {

Result<Json::json_pointer> ReadPointer(const Json& operation, const char* name,
                                       const Limits& limits) {
  const std::string text = JsonText(operation, {name});
  if (std::cmp_greater(std::ranges::count(text, '/'), limits.depth)) {
    return OverLimit("a path goes deeper", "depth", limits.depth);
  }
  if (auto path = ParsePointer(text); path && !path->empty()) return *std::move(path);
  return Error{fmt::format(
      "\"{}\" must be a path such as /spec/priority, with ~1 for a slash inside a name", name)};
}

Result<Operation> ReadOperation(const Json& json, const Limits& limits) {
  Operation operation{.op = JsonText(json, {"op"}), .value = JsonAt(json, {"value"})};
  const std::string& op = operation.op;
  const bool takes_value = op == "add" || op == "replace" || op == "test";
  const bool takes_from = op == "move" || op == "copy";
  if (!takes_value && !takes_from && op != "remove") {
    return Error{"\"op\" must be one of: add, remove, replace, move, copy, test"};
  }
  if (takes_value && !json.contains("value")) return Error{"\"value\" is required"};
  Result<Json::json_pointer> path = ReadPointer(json, "path", limits);
  if (!path.ok()) return path.error();
  operation.path = *std::move(path);
  if (!takes_from) return operation;
  Result<Json::json_pointer> from = ReadPointer(json, "from", limits);
  if (!from.ok()) return from.error();
  operation.from = *std::move(from);
  return operation;
}

// `operation` in the standard's terms, given the list or mapping that its path ends in.
Json Standard(const Operation& operation, const Json& parent) {
  std::string op = operation.op;
  Json::json_pointer path = operation.path;
  if (op == "replace" && parent.is_object()) op = "add";
  const Result<int32_t> index = ParseInt32(path.back());
  if (parent.is_array() && index.ok() && *index < 0) {
    const int64_t end = std::ssize(parent) + (op == "add" ? 1 : 0);
    path = path.parent_pointer() / std::to_string(end + *index);
  }
  return {{"op", op}, {"path", path.to_string()}, {"value", operation.value}};
}

bool IsContainer(const Json* json) { return json != nullptr && json->is_structured(); }

// The library asserts on a move whose removal leaves the destination inside a scalar.
Result<void> Relocate(const Operation& operation, Json& document, const Limits& limits) {
  const Json* source = Resolve(document, operation.from);
  if (source == nullptr) return Error{"nothing is at " + Printable(operation.from.to_string())};
  const Operation add{.op = "add", .path = operation.path, .value = *source};
  if (operation.op == "move") {
    Result<void> removed = Apply({.op = "remove", .path = operation.from}, document, limits);
    if (!removed.ok()) return removed;
  }
  if (Result<void> added = Apply(add, document, limits); !added.ok()) return added;
  const std::string text = DumpJson(document);
  if (std::cmp_greater(std::ranges::count(text, ','), limits.alias_nodes)) {
    return OverLimit("copying makes more values", "aliasNodes", limits.alias_nodes);
  }
  if (text.size() > limits.entry_bytes) {
    return OverLimit("copying makes more bytes", "entryBytes", limits.entry_bytes);
  }
  if (!ParseJson(text, static_cast<int>(limits.depth)).ok()) {
    return OverLimit("the result nests deeper", "depth", limits.depth);
  }
  return {};
}

}  // namespace

std::string Operation::ToString() const { return op + " " + Printable(path.to_string()); }

Result<std::vector<Operation>> ReadOperations(const Json& patch, const Limits& limits) {
  if (!patch.is_array()) return Error{"a JSON patch must be a list of operations"};
  std::vector<Operation> operations;
  for (const Json& item : patch) {
    Result<Operation> operation = ReadOperation(item, limits);
    if (!operation.ok()) {
      return Error{
          fmt::format("operation {}: {}", operations.size() + 1, operation.error().message),
          operation.error().code};
    }
    operations.push_back(*std::move(operation));
  }
  return operations;
}

Result<void> Apply(const Operation& operation, Json& document, const Limits& limits) {
  if (operation.op == "move" || operation.op == "copy") {
    return Relocate(operation, document, limits);
  }
  const Json* parent = Resolve(document, operation.path.parent_pointer());
  if (!IsContainer(parent)) {
    return Error{"no list or mapping is at " +
                 Printable(operation.path.parent_pointer().to_string())};
  }
  const bool absent = Resolve(document, operation.path) == nullptr;
  if (operation.op == "test" && absent && operation.value.is_null()) return {};
  try {
    document.patch_inplace(Json::array({Standard(operation, *parent)}));
    return {};
  } catch (const Json::exception&) {
    return Error{absent ? "nothing is there" : "another value is there"};
  }
}

}  // namespace hotconf::patch
