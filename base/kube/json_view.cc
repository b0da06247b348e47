#include "base/kube/json_view.h"

#include <simdjson.h>

#include <bit>

namespace hotconf::kube {
namespace {

JsonView ViewOf(simdjson::dom::element element) {
  return JsonView(std::bit_cast<JsonView::Handle>(element));
}

// False if the place is missing or of another type.
template <typename T>
bool ReadAs(JsonView::Handle handle, T& value) {
  return handle != JsonView::Handle{} &&
         std::bit_cast<simdjson::dom::element>(handle).get(value) == simdjson::SUCCESS;
}

}  // namespace

bool JsonView::present() const {
  return handle_ != Handle{} && !std::bit_cast<simdjson::dom::element>(handle_).is_null();
}

JsonView JsonView::operator[](std::string_view key) const {
  simdjson::dom::object object;
  simdjson::dom::element member;
  if (!ReadAs(handle_, object) || object.at_key(key).get(member) != simdjson::SUCCESS) return {};
  return ViewOf(member);
}

std::string_view JsonView::Text() const {
  std::string_view text;
  return ReadAs(handle_, text) ? text : "";
}

bool JsonView::Bool() const {
  bool truth = false;
  return ReadAs(handle_, truth) && truth;
}

int64_t JsonView::Int(int64_t fallback) const {
  int64_t number = 0;
  return ReadAs(handle_, number) ? number : fallback;
}

std::vector<JsonView> JsonView::Items() const {
  std::vector<JsonView> items;
  simdjson::dom::array array;
  if (!ReadAs(handle_, array)) return items;
  for (const simdjson::dom::element item : array) items.push_back(ViewOf(item));
  return items;
}

std::vector<std::pair<std::string_view, JsonView>> JsonView::Members() const {
  std::vector<std::pair<std::string_view, JsonView>> members;
  simdjson::dom::object object;
  if (!ReadAs(handle_, object)) return members;
  members.reserve(object.size());
  for (const auto member : object) members.emplace_back(member.key, ViewOf(member.value));
  return members;
}

std::map<std::string, std::string> JsonView::TextMap() const {
  std::map<std::string, std::string> texts;
  for (const auto& [key, value] : Members()) texts.emplace_hint(texts.end(), key, value.Text());
  return texts;
}

std::string JsonView::ToJsonText() const {
  return present() ? simdjson::minify(std::bit_cast<simdjson::dom::element>(handle_)) : "null";
}

struct JsonParser::State {
  simdjson::dom::parser parser;
};

JsonParser::JsonParser() : state_(std::make_unique<State>()) {}

JsonParser::~JsonParser() = default;

Result<JsonView> JsonParser::Parse(std::string_view text) {
  if (text.empty()) return Error{"not JSON: it is empty"};
  simdjson::dom::element root;
  if (const auto code = state_->parser.parse(text.data(), text.size()).get(root)) {
    return Error{std::string("not JSON: ") + simdjson::error_message(code)};
  }
  return ViewOf(root);
}

}  // namespace hotconf::kube
