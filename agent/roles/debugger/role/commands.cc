#include "agent/roles/debugger/role/commands.h"

#include <fmt/core.h>

#include "agent/roles/debugger/role/manifests.h"
#include "agent/roles/debugger/role/replies.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::debugger {

Flag FileBytesFlag() {
  return {"--max-file-bytes", "SIZE", "The largest file to read (default 1Gi)"};
}

Result<Limits> LimitsFrom(const Arguments& arguments) {
  const std::string flag = FileBytesFlag().names;
  Limits limits = ManifestLimits();
  if (!arguments.Has(flag)) return limits;
  Errors errors;
  const Node size{.kind = Node::Kind::kScalar, .text = arguments.Text(flag)};
  limits.entry_bytes = Reader(size, errors, flag).Size(limits.entry_bytes);
  if (!errors.empty()) return errors.front();
  return limits;
}

ExitCode FailToExplain(const Arguments& arguments, const Errors& errors) {
  if (arguments.json()) PrintJson(ErrorBody(ToString(errors)));
  return Fail(errors);
}

void PrintChanges(const std::string& subject, const std::string& old_file, Table rows) {
  if (rows.empty()) {
    fmt::print("\nAgainst {}, nothing changes.\n", Printable(old_file));
    return;
  }
  fmt::print("\nAgainst {}:\n\n", Printable(old_file));
  rows.insert(rows.begin(), {subject, "BEFORE", "AFTER"});
  PrintTable(rows);
}

}  // namespace hotconf::debugger
