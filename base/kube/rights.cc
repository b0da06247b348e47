#include "base/kube/rights.h"

#include <algorithm>
#include <span>
#include <vector>

#include "base/core/text.h"

namespace hotconf::kube {
namespace {

bool IsAnyName(std::string_view part) { return part == kAnyName || part == UrlEncode(kAnyName); }

// /api/VERSION or /apis/GROUP/VERSION, then [/namespaces/NS]/RESOURCE[/NAME[/SUBRESOURCE]].
Grant GrantFor(std::string_view verb, std::string_view path) {
  const std::vector<std::string_view> all = Split(path, '/');
  const bool core = all.at(1) == "api";
  Grant grant{.group = std::string(core ? "" : all.at(2)), .verb = std::string(verb)};
  auto parts = std::span(all).subspan(core ? 3 : 4);
  if (parts.size() > 2 && parts[0] == "namespaces") {
    if (!IsAnyName(parts[1])) grant.ns = parts[1];
    parts = parts.subspan(2);
  }
  grant.resource = parts[0];
  if (parts.size() > 1 && !IsAnyName(parts[1])) grant.name = parts[1];
  if (parts.size() > 2) grant.resource.append("/").append(parts[2]);
  return grant;
}

bool IsWider(const Grant& wide, const Grant& narrow) {
  return wide != narrow && wide.group == narrow.group && wide.resource == narrow.resource &&
         wide.verb == narrow.verb && (!wide.ns || wide.ns == narrow.ns) &&
         (wide.name.empty() || wide.name == narrow.name);
}

}  // namespace

void Rights::Add(std::initializer_list<std::string_view> verbs, std::string_view path) {
  for (const std::string_view verb : verbs) grants_.insert(GrantFor(verb, path));
}

void Rights::Watch(const Resource& resource) {
  // The API server takes a list with this selector for a request about that one object.
  constexpr std::string_view kByName = "metadata.name=";
  const std::string& selector = resource.field_selector;
  const std::string name =
      selector.starts_with(kByName) ? selector.substr(kByName.size()) : kAnyName;
  Add({"list", "watch"}, resource.path + "/" + name);
}

Grants Least(const Grants& grants) {
  Grants least = grants;
  std::erase_if(least, [&](const Grant& grant) {
    return std::ranges::any_of(grants, [&](const Grant& other) { return IsWider(other, grant); });
  });
  return least;
}

}  // namespace hotconf::kube
