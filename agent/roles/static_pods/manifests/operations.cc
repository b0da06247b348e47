#include "agent/roles/static_pods/manifests/operations.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <optional>
#include <utility>

#include "base/core/hash.h"
#include "base/document/pointer.h"

namespace hotconf::manifests {
namespace {

using patch::Operation;

// What makes an item the same item, although kubeadm or a later patch has changed its details.
std::string Identity(const Json& item) {
  for (const char* key : {"mountPath", "name"}) {
    if (item.contains(key)) return DumpJson(item[key]);
  }
  return DumpJson(item);
}

// The same, but a flag stays itself when an upgrade changes its value.
std::string LastingIdentity(const Json& item) {
  const std::string identity = Identity(item);
  return item.is_string() ? identity.substr(0, identity.find('=')) : identity;
}

// The list that `path` ends in, or null.
const Json* ListAt(const Json& pod, const Json::json_pointer& path) {
  const Json* parent = Resolve(pod, path.parent_pointer());
  return parent != nullptr && parent->is_array() ? parent : nullptr;
}

std::optional<size_t> IndexOf(const Json* list, const std::string& identity,
                              std::string (*identify)(const Json&) = Identity) {
  for (size_t i = 0; list != nullptr && i < list->size(); ++i) {
    if (identify((*list)[i]) == identity) return i;
  }
  return std::nullopt;
}

// Where kubeadm writes something, so that its absence can only be the work of a patch.
bool KubeadmWrites(const Json::json_pointer& path) {
  static const RE2 kPaths(
      R"(/metadata/labels(/(component|tier))?|/metadata/annotations/kubeadm\..*|)"
      R"(/spec/(hostNetwork|priority|priorityClassName|securityContext(/seccompProfile)?)|)"
      R"(/spec/containers/\d+/(imagePullPolicy|ports|resources/requests(/cpu|/memory)?|)"
      R"((liveness|readiness|startup)Probe(/(failureThreshold|httpGet(/host|/scheme)?|)"
      R"((initialDelay|period|timeout)Seconds))?))");
  return RE2::FullMatch(path.to_string(), kPaths);
}

class OperationRunner {
 public:
  OperationRunner(const Json& base, Json& pod, Removals& removals)
      : base_(base), pod_(pod), removals_(removals) {}

  // True if the base holds `operation`. `next` is the one after it, or null.
  bool Held(const Operation& operation, const Operation* next, const std::string& id) {
    const Json* list = ListAt(pod_, operation.path);
    if (std::exchange(guard_failed_, false)) return true;
    if (operation.op == "test") return guard_failed_ = GuardsWhatIsDone(operation, next);
    if (operation.op == "move") {
      return Resolve(base_, operation.from) == nullptr &&
             Resolve(pod_, operation.from) == nullptr && Resolve(base_, operation.path) != nullptr;
    }
    if (operation.op == "remove") {
      if (list != nullptr) return RemovedBefore(operation, id);
      return Resolve(base_, operation.path) == nullptr &&
             Resolve(pod_, operation.path) == nullptr && KubeadmWrites(operation.path);
    }
    const Json* value = operation.op == "copy" ? Resolve(pod_, operation.from) : &operation.value;
    return list != nullptr && value != nullptr && Placed(operation.path, *value);
  }

 private:
  // Whether the item is in its list already. If so, it is brought up to date where it stands.
  bool Placed(const Json::json_pointer& path, const Json& value) {
    const std::string identity = Identity(value);
    const std::optional<size_t> index = IndexOf(ListAt(pod_, path), identity);
    if (!index || !IndexOf(ListAt(base_, path), identity)) return false;
    pod_[path.parent_pointer() / *index] = Json(value);
    return true;
  }

  // A test of a value that is gone, just before the operation that does away with it.
  bool GuardsWhatIsDone(const Operation& test, const Operation* next) const {
    if (next == nullptr || next->path != test.path) return false;
    const Json* list = ListAt(pod_, test.path);
    if (list != nullptr && IndexOf(list, Identity(test.value))) return false;
    if (next->op == "remove") return list != nullptr;
    if (next->op != "replace") return false;
    if (list != nullptr) {
      return IndexOf(ListAt(base_, test.path), Identity(next->value)).has_value();
    }
    const Json* in_base = Resolve(base_, test.path);
    return in_base != nullptr && *in_base == next->value;
  }

  bool RemovedBefore(const Operation& removal, const std::string& id) {
    const Json* in_base = ListAt(base_, removal.path);
    const auto known = removals_.find(id);
    if (known != removals_.end() && !IndexOf(in_base, known->second, LastingIdentity)) return true;
    const Json* item = Resolve(pod_, removal.path);
    if (item != nullptr && IndexOf(in_base, LastingIdentity(*item), LastingIdentity)) {
      removals_[id] = LastingIdentity(*item);
    }
    return false;
  }

  const Json& base_;
  Json& pod_;
  Removals& removals_;
  bool guard_failed_ = false;  // The last operation was a test that stands for this one too.
};

bool IsUnguardedRemoval(const Operation& operation, const Operation* previous, const Json& pod) {
  return operation.op == "remove" && ListAt(pod, operation.path) != nullptr &&
         (previous == nullptr || previous->op != "test" || previous->path != operation.path);
}

}  // namespace

Result<void> ApplyOperations(const Patch& patch, const Json& base, Json& pod, Removals& removals,
                             const Limits& limits, Errors& warnings) {
  const std::string patch_id = Sha256(DumpJson(patch.body));
  OperationRunner runner(base, pod, removals);
  const std::vector<Operation>& all = patch.operations;
  for (size_t i = 0; i < all.size(); ++i) {
    const std::string what = all[i].ToString();
    const Operation* next = i + 1 < all.size() ? &all[i + 1] : nullptr;
    if (runner.Held(all[i], next, fmt::format("{}/{}", patch_id, i))) {
      if (all[i].op == "test") continue;
      warnings.push_back({"the base already holds " + what + ", so it is not applied again"});
      continue;
    }
    if (IsUnguardedRemoval(all[i], i > 0 ? &all[i - 1] : nullptr, pod)) {
      warnings.push_back({what + " goes by position; put a test of that path before it, so that "
                                 "a base that kubeadm has patched can be told from a plain one"});
    }
    if (const Result<void> done = patch::Apply(all[i], pod, limits); !done.ok()) {
      return Error{what + " does not apply: " + done.error().message, done.error().code};
    }
  }
  return {};
}

}  // namespace hotconf::manifests
