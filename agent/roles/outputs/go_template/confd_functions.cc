// confd's functions. They see the whole tree as a store: /a/b/0 is the first item of a.b, a scalar
// is a key whose value is a string, and a mapping or a list is a folder.
#include <fnmatch.h>

#include <algorithm>
#include <charconv>

#include "agent/roles/outputs/go_template/fault.h"
#include "agent/roles/outputs/go_template/functions.h"
#include "base/core/text.h"

namespace hotconf::go_template {
namespace {

// The names between the slashes of the first argument.
std::vector<Value> StorePath(const Call& call) {
  const std::string_view path = call.Text(0);
  call.run().budget().Make(std::ranges::count(path, '/') + 1, 2 * sizeof(Value));
  std::vector<Value> names;
  for (const std::string_view name : Split(path, '/')) {
    if (name.empty()) continue;
    names.push_back(Value::String(name));
    names.back().confidential = call[0].confidential;
  }
  return names;
}

// `missing` if there is none.
Value StoreChild(Run& run, const Value& folder, const Value& name) {
  if (folder.missing) return folder;
  if (folder.is_map()) return run.Find(folder, name);
  size_t index = 0;
  const auto [end, status] = std::from_chars(name.text.begin(), name.text.end(), index);
  if (status == std::errc() && end == name.text.end() && index < folder.size) {
    return run.Take(folder, run.Members(folder)[index]);
  }
  return {.confidential = folder.confidential || name.confidential,
          .missing = true,
          .text = name.text,
          .node = folder.node};
}

Value StoreFind(const Call& call) {
  Value value = call.run().Root();
  for (const Value& name : StorePath(call)) value = StoreChild(call.run(), value, name);
  return value;
}

std::string_view StoreName(Run& run, const Value& folder, size_t index) {
  return folder.is_map() ? run.Members(folder)[index].name
                         : run.MakeString(std::to_string(index)).text;
}

bool IsStoreKey(const Value& value) { return !value.missing && !value.has_members(); }

Value StoreValue(const Call& call, const Value& value) {
  return value.is_nil() && !value.missing ? Value::String("") : call.String(value);
}

Value GetV(const Call& call) {
  const Value value = StoreFind(call);
  return call.size() > 1 && !IsStoreKey(value) ? call[1] : StoreValue(call, value);
}

// Adds each key that the rest of a pattern matches below `path`, named by its whole path.
void Match(const Call& call, const Value& value, const std::string& path,
           std::span<const Value> pattern, std::vector<Member>& found) {
  Run& run = call.run();
  const Budget::Level level(run.budget());
  if (pattern.empty()) {
    if (IsStoreKey(value)) run.Append(found, StoreValue(call, value), run.MakeString(path).text);
    return;
  }
  run.budget().Make(pattern[0].text.size() + path.size());
  const std::string glob(pattern[0].text);
  if (glob.find_first_of("*?[\\") == std::string::npos) {
    return Match(call, StoreChild(run, value, pattern[0]), path + '/' + glob, pattern.subspan(1),
                 found);
  }
  for (size_t i = 0; i < value.size; ++i) {
    const std::string name(StoreName(run, value, i));
    run.budget().Make(name.size() + 1, glob.size() + Budget::kStepBytes / 4);
    if (fnmatch(glob.c_str(), name.c_str(), 0) != 0) continue;
    Match(call, run.Take(value, run.Members(value)[i]), path + '/' + name, pattern.subspan(1),
          found);
  }
}

// Sorted by path.
std::span<const Member> Matches(const Call& call) {
  std::vector<Member> found;
  Match(call, call.run().Root(), "", StorePath(call), found);
  return call.run().Members(call.run().MakeMap(std::move(found)));
}

Value SortedStrings(Run& run, std::vector<Member> strings) {
  std::ranges::sort(strings, {}, [](const Member& string) { return string.value.text; });
  return run.MakeList(std::move(strings));
}

Value GetVs(const Call& call) {
  std::vector<Member> values;
  for (const Member& match : Matches(call)) call.run().Append(values, match.value);
  return SortedStrings(call.run(), std::move(values));
}

Value Gets(const Call& call) {
  Run& run = call.run();
  std::vector<Member> pairs;
  for (const Member& match : Matches(call)) {
    std::vector<Member> pair;
    run.Append(pair, Value::String(match.name), "Key");
    run.Append(pair, match.value, "Value");
    run.Append(pairs, run.MakeMap(std::move(pair)));
  }
  return run.MakeList(std::move(pairs));
}

template <bool kOnlyFolders>
Value Ls(const Call& call) {
  Run& run = call.run();
  const Value folder = StoreFind(call);
  std::vector<Member> names;
  for (size_t i = 0; i < folder.size; ++i) {
    run.budget().Step();
    const Member& member = run.Members(folder)[i];
    if (kOnlyFolders && !member.value.has_members()) continue;
    run.Take(folder, member);
    run.Append(names, Value::String(StoreName(run, folder, i)));
  }
  return SortedStrings(run, std::move(names));
}

Value Base(const Call& call) {
  const std::vector<Value> names = StorePath(call);
  return !names.empty() ? names.back() : Value::String(call.Text(0).empty() ? "." : "/");
}

constexpr Function kConfdFunctions[] = {
    {"getv", 1, 2, GetV},
    {"getvs", 1, 1, GetVs},
    {"gets", 1, 1, Gets},
    {"ls", 1, 1, Ls<false>},
    {"lsdir", 1, 1, Ls<true>},
    {"exists", 1, 1, [](const Call& call) { return Value::Bool(IsStoreKey(StoreFind(call))); }},
    {"base", 1, 1, Base},
};

}  // namespace

std::span<const Function> ConfdFunctions() { return kConfdFunctions; }

}  // namespace hotconf::go_template
