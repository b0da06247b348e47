#include "agent/roles/static_pods/patch/strategic.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::patch {
namespace {

constexpr std::string_view kSetOrder = "$setElementOrder/";
constexpr std::string_view kDeleteValues = "$deleteFromPrimitiveList/";

using Items = Json::array_t;

Items ItemsOf(const Json& list) { return list.is_array() ? list.get<Items>() : Items(); }

const Json& KeyOf(const Json& item, const Field& list) {
  return list.merge_key == "=" || list.merge_key.empty() ? item : JsonAt(item, {list.merge_key});
}

// Where each key first appears.
std::map<Json, size_t> Positions(const Items& items, const Field& list) {
  std::map<Json, size_t> positions;
  for (size_t i = 0; i < items.size(); ++i) positions.emplace(KeyOf(items[i], list), i);
  return positions;
}

class Merger {
 public:
  explicit Merger(Dialect dialect) : dialect_(dialect) {}

  const std::optional<Error>& error() const { return error_; }

  Json Map(const Json& original, const Json& patch, const Field& field) {
    const std::string directive = Directive(patch);
    if (directive == "delete") return Json::object();
    Json result = directive == "replace" || !original.is_object() ? Json::object() : original;
    if (patch.contains("$retainKeys")) Retain(result, ItemsOf(patch["$retainKeys"]));
    for (const auto& [name, value] : patch.items()) {
      if (name.starts_with(kDeleteValues)) {
        DeleteValues(result, name.substr(kDeleteValues.size()), ItemsOf(value));
      } else if (name.starts_with(kSetOrder)) {
        const std::string list = name.substr(kSetOrder.size());
        if (!patch.contains(list) && JsonAt(result, {list}).is_array()) {
          const Items items = ItemsOf(result[list]);
          result[list] = Arrange(items, ItemsOf(value), items, field.Below(list));
        }
      } else if (name != "$patch" && name != "$retainKeys") {
        Member(result, name, patch, field.Below(name));
      }
    }
    return result;
  }

 private:
  void Member(Json& result, const std::string& name, const Json& patch, const Field& field) {
    const Json& value = patch[name];
    const bool removes = dialect_ == Dialect::kKustomize || !result.contains(name);
    if (value.is_null() || (removes && Directive(value) == "delete")) {
      result.erase(name);
    } else if (value.is_object()) {
      result[name] = Map(JsonAt(result, {name}), value, field);
    } else if (value.is_array() && !field.merge_key.empty()) {
      result[name] = List(ItemsOf(JsonAt(result, {name})), ItemsOf(value),
                          JsonAt(patch, {std::string(kSetOrder) + name}), field);
    } else {
      result[name] = value;
    }
  }

  Items List(Items original, const Items& patch, const Json& order, const Field& field) {
    const Items given = ObeyDirectives(original, patch, field);
    Items merged = original;
    std::map<Json, size_t> positions = Positions(merged, field);
    for (const Json& item : given) {
      const auto [at, added] = positions.emplace(KeyOf(item, field), merged.size());
      if (added) merged.emplace_back();
      Json& target = merged[at->second];
      target = item.is_object() ? Map(target, item, field.Item()) : item;
    }
    return Arrange(merged, order.is_array() ? ItemsOf(order) : given, original, field);
  }

  // Deletes from `original` as `patch` says, and returns the items that are left to merge.
  Items ObeyDirectives(Items& original, const Items& patch, const Field& field) {
    Items given;
    std::set<Json> deleted;
    for (const Json& item : patch) {
      const std::string directive = Directive(item);
      const Json& key = KeyOf(item, field);
      if (directive == "replace" && (dialect_ == Dialect::kKubernetes || key.is_null())) {
        original.clear();
      } else if (key.is_null()) {
        Fail(fmt::format("each {} in the patch needs its {}, which says what it merges with",
                         field.type, Quote(field.merge_key)));
      } else if (directive == "delete") {
        deleted.insert(key);
      } else {
        given.push_back(item);
      }
    }
    std::erase_if(original, [&](const Json& item) { return deleted.contains(KeyOf(item, field)); });
    return given;
  }

  // The items that `order` names come in that order. In Kubernetes, another item goes before one
  // of those only if it stood before it in `original`.
  Items Arrange(const Items& items, const Items& order, const Items& original,
                const Field& field) const {
    const std::map<Json, size_t> wanted = Positions(order, field);
    const std::map<Json, size_t> was = Positions(original, field);
    Items named;
    Items others;
    for (const Json& item : items) {
      (wanted.contains(KeyOf(item, field)) ? named : others).push_back(item);
    }
    std::ranges::stable_sort(named, {},
                             [&](const Json& item) { return wanted.at(KeyOf(item, field)); });
    Items result;
    auto other = others.begin();
    for (Json& item : named) {
      const auto place = was.find(KeyOf(item, field));
      while (dialect_ == Dialect::kKubernetes && place != was.end() && other != others.end() &&
             was.contains(KeyOf(*other, field)) && was.at(KeyOf(*other, field)) < place->second) {
        result.push_back(*other++);
      }
      result.push_back(std::move(item));
    }
    result.insert(result.end(), other, others.end());
    return result;
  }

  static void Retain(Json& map, const Items& names) {
    std::erase_if(map.get_ref<Json::object_t&>(), [&](const auto& member) {
      return std::ranges::find(names, Json(member.first)) == names.end();
    });
  }

  static void DeleteValues(Json& map, const std::string& list, const Items& values) {
    if (!JsonAt(map, {list}).is_array()) return;
    const std::set<Json> doomed(values.begin(), values.end());
    std::erase_if(map[list].get_ref<Items&>(),
                  [&](const Json& item) { return doomed.contains(item); });
  }

  std::string Directive(const Json& value) {
    if (!value.contains("$patch")) return "";
    std::string directive = JsonText(value, {"$patch"});
    const bool merges = directive == "merge" && dialect_ == Dialect::kKustomize;
    if (directive != "delete" && directive != "replace" && !merges) {
      Fail(fmt::format("$patch must be delete or replace, not {}", Quote(directive)));
    }
    return directive;
  }

  void Fail(std::string message) {
    if (!error_) error_ = Error{std::move(message)};
  }

  Dialect dialect_;
  std::optional<Error> error_;
};

}  // namespace

Result<Json> StrategicMerge(const Json& original, const Json& patch, const Field& field,
                            Dialect dialect) {
  if (!patch.is_object()) return Error{"a strategic patch must be a mapping"};
  Merger merger(dialect);
  Json merged = merger.Map(original, patch, field);
  if (merger.error()) return *merger.error();
  return merged;
}

}  // namespace hotconf::patch
