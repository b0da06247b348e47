// No tree of a whole list of Nodes is built. Each Node is parsed alone, which is small enough to
// stay in the CPU's cache, and so is what surrounds them. Together that checks every byte.
#include "agent/roles/extender/request.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <memory_resource>
#include <new>
#include <optional>
#include <utility>

#include "agent/roles/extender/node_slices.h"
#include "base/core/text.h"
#include "base/kube/syntax.h"

namespace hotconf::extender {
namespace {

namespace dom = simdjson::dom;
using Found = simdjson::simdjson_result<dom::element>;
using scheduling::Candidate;

static_assert(http::Body::kPadding >= simdjson::SIMDJSON_PADDING);

// Go writes what is unset as null, or leaves it out.
bool IsUnset(const Found& found) {
  return found.error() == simdjson::NO_SUCH_FIELD || found.is_null();
}

// False if `found` is set and of another type.
template <typename T>
[[nodiscard]] bool GetIfSet(const Found& found, T& value) {
  return IsUnset(found) || found.get(value) == simdjson::SUCCESS;
}

// Calls `visit` for each child of a Container, which is dom::array or dom::object. False if `found`
// is set and of another type, or if a visit returns false.
template <typename Container, typename Visit>
[[nodiscard]] bool ForEach(const Found& found, Visit visit) {
  Container children;
  if (found.get(children) != simdjson::SUCCESS) return IsUnset(found);
  for (const auto child : children) {
    if (!visit(child)) return false;
  }
  return true;
}

template <typename Add>
[[nodiscard]] bool ForEachLabel(const Found& metadata, Add add) {
  return ForEach<dom::object>(metadata["labels"], [&add](dom::key_value_pair label) {
    std::string_view value;
    if (label.value.get(value) != simdjson::SUCCESS) return false;
    add(label.key, value);
    return true;
  });
}

Result<scheduling::Pod> ReadPod(dom::object request) {
  const Found object = request.at_key_case_insensitive("Pod");
  if (!object.is_object()) return Error{"Pod is required, and must be an object"};
  const Found metadata = object["metadata"];
  scheduling::Pod pod;
  std::string_view ns;
  std::string_view name;
  std::string_view uid;
  const auto add = [&pod](auto key, auto value) { pod.labels.emplace(key, value); };
  if (!GetIfSet(metadata["namespace"], ns) || !GetIfSet(metadata["name"], name) ||
      !GetIfSet(metadata["uid"], uid) || !ForEachLabel(metadata, add)) {
    return Error{
        "Pod.metadata must be an object whose name, namespace, uid and labels are strings"};
  }
  if (!ns.empty()) pod.ns = ns;
  pod.name = name;
  pod.uid = uid;
  return pod;
}

// Of a Victims, whose pods are whole, or of a MetaVictims.
[[nodiscard]] bool ReadVictims(dom::element entry, Victims& victims) {
  const auto add = [&victims](dom::element pod) {
    const Found uid = pod.at_key_case_insensitive("UID");
    return GetIfSet(IsUnset(uid) ? pod["metadata"]["uid"] : uid, victims.uids.emplace_back());
  };
  return GetIfSet(entry.at_key_case_insensitive("NumPDBViolations"), victims.pdb_violations) &&
         ForEach<dom::array>(entry.at_key_case_insensitive("Pods"), add);
}

}  // namespace

class RequestParser::State {
 public:
  explicit State(RequestLimits limits) : limits_(limits) {
    if (parser_.allocate(0, limits.depth + 1) != simdjson::SUCCESS) throw std::bad_alloc();
  }

  const RequestLimits& limits() const { return limits_; }

  Result<NodesRequest> ParseNodes(std::string_view text, const scheduling::NodeIndex& index) {
    if (std::optional<Slices> guessed = GuessNodes(text, limits_.nodes + 1)) {
      Result<NodesRequest> request = ReadNodes(text, *std::move(guessed), index);
      if (request.ok()) return request;
    }
    return ReadNodes(text, FindNodes(text, limits_.nodes + 1), index);
  }

  Result<PreemptRequest> ParsePreempt(std::string_view text, const scheduling::NodeIndex& index) {
    const Result<dom::object> root = Parse(text);
    if (!root.ok()) return root.error();
    Result<scheduling::Pod> pod = ReadPod(*root);
    if (!pod.ok()) return pod.error();
    PreemptRequest request{.pod = *std::move(pod)};
    const Found whole = root->at_key_case_insensitive("NodeNameToVictims");
    const Found meta = root->at_key_case_insensitive("NodeNameToMetaVictims");
    const bool read = ForEach<dom::object>(IsUnset(meta) ? whole : meta, [&](auto entry) {
      request.nodes.push_back(index.Find(entry.key));
      return request.nodes.size() <= limits_.nodes &&
             ReadVictims(entry.value, request.victims.emplace_back());
    });
    if (request.nodes.size() > limits_.nodes) return TooManyNodes();
    if (!read) {
      return Error{"the victims must be an object of {Pods, NumPDBViolations} by node name"};
    }
    return request;
  }

  Result<BindRequest> ParseBind(std::string_view text) {
    const Result<dom::object> root = Parse(text);
    if (!root.ok()) return root.error();
    BindRequest request;
    const struct {
      std::string_view key;
      std::string& value;
      Result<void> (*check)(std::string_view);
    } members[] = {{"PodNamespace", request.ns, CheckDnsLabel},
                   {"PodName", request.name, CheckDnsSubdomain},
                   {"PodUID", request.uid, nullptr},
                   {"Node", request.node, CheckDnsSubdomain}};
    for (const auto& member : members) {
      std::string_view value;
      if (!GetIfSet(root->at_key_case_insensitive(member.key), value)) {
        return Error{fmt::format("{} must be a string", member.key)};
      }
      const Result<void> valid = member.check != nullptr ? member.check(value) : Result<void>();
      if (!valid.ok()) return Error{fmt::format("{}: {}", member.key, valid.error().message)};
      member.value = value;
    }
    return request;
  }

 private:
  enum class Padded { kYes, kNo };

  // The result lasts until the next call.
  Result<dom::object> Parse(std::string_view text, Padded padded = Padded::kYes) {
    dom::object object;
    const simdjson::error_code code =
        parser_.parse(text.data(), text.size(), padded == Padded::kNo).get(object);
    if (code == simdjson::SUCCESS) return object;
    if (code == simdjson::INCORRECT_TYPE) return Error{"the body must be a JSON object"};
    if (code == simdjson::DEPTH_ERROR) {
      return Error{
          fmt::format("the body nests deeper than the limit of {}; raise "
                      "extender.limits.depth",
                      limits_.depth)};
    }
    return Error{fmt::format("the body is not valid JSON: {}", simdjson::error_message(code))};
  }

  Result<NodesRequest> ReadNodes(std::string_view text, Slices objects,
                                 const scheduling::NodeIndex& index) {
    NodesRequest request{.objects = std::move(objects)};
    if (request.objects.size() > limits_.nodes) return TooManyNodes();
    arena_.release();
    request.nodes.reserve(request.objects.size());
    for (const std::string_view object : request.objects) {
      const Result<Candidate> node = ReadNode(object);
      if (!node.ok()) return node.error();
      request.nodes.push_back(*node);
    }
    const Result<dom::object> root = request.objects.empty()
                                         ? Parse(text)
                                         : Parse(Surroundings(text, request.objects), Padded::kNo);
    if (!root.ok()) return root.error();
    Result<scheduling::Pod> pod = ReadPod(*root);
    if (!pod.ok()) return pod.error();
    request.pod = *std::move(pod);
    if (const auto read = ReadNodeList(*root, index, request); !read.ok()) return read.error();
    return request;
  }

  Result<Candidate> ReadNode(std::string_view text) {
    const Result<dom::object> node = Parse(text);
    if (!node.ok()) return node.error();
    const Found metadata = (*node)["metadata"];
    std::string_view name;
    labels_.clear();
    const auto add = [this](auto key, auto value) { labels_.emplace_back(Keep(key), Keep(value)); };
    if (!GetIfSet(metadata["name"], name) || name.empty() || !ForEachLabel(metadata, add)) {
      return Error{"each of Nodes.items must have a metadata.name, and labels that are strings"};
    }
    return Candidate{Keep(name), Keep<LabelRef>(labels_)};
  }

  // Decides which of the two forms `request` is in, and reads the names if it is in that one.
  Result<void> ReadNodeList(dom::object root, const scheduling::NodeIndex& index,
                            NodesRequest& request) const {
    int lists = 0;  // Of two, the slices could be from either.
    for (const auto member : root) lists += EqualsIgnoringCase(member.key, "Nodes") ? 1 : 0;
    if (lists > 1) return Error{"Nodes is given more than once"};
    const Found nodes = root.at_key_case_insensitive("Nodes");
    if (!IsUnset(nodes)) {
      // All that may be left of the items is their stand-in.
      size_t allowed = request.objects.empty() ? 0 : 1;
      if (ForEach<dom::array>(nodes["items"], [&allowed](auto) { return allowed-- > 0; })) {
        return {};
      }
      return Error{"Nodes.items must be a list of objects"};
    }
    const Found names = root.at_key_case_insensitive("NodeNames");
    if (IsUnset(names)) return Error{"either Nodes or NodeNames is required"};
    request.by_name = true;
    const bool read = ForEach<dom::array>(names, [&](dom::element item) {
      std::string_view name;
      if (item.get(name) != simdjson::SUCCESS || name.empty()) return false;
      request.nodes.push_back(index.Find(name));
      return request.nodes.size() <= limits_.nodes;
    });
    if (request.nodes.size() > limits_.nodes) return TooManyNodes();
    if (!read) return Error{"NodeNames must be a list of names"};
    return {};
  }

  Error TooManyNodes() const {
    return {
        fmt::format("more nodes than the limit of {}; raise extender.limits.nodes", limits_.nodes),
        ErrorCode::kLimit};
  }

  // A copy that outlives the parse of one Node.
  template <typename T>
  std::span<const T> Keep(std::span<const T> items) {
    if (items.empty()) return {};
    T* copy = std::pmr::polymorphic_allocator<T>(&arena_).allocate(items.size());
    return {copy, std::uninitialized_copy(items.begin(), items.end(), copy)};
  }
  std::string_view Keep(std::string_view text) { return {Keep<char>(text).data(), text.size()}; }

  RequestLimits limits_;
  dom::parser parser_;
  std::pmr::monotonic_buffer_resource arena_;
  std::vector<LabelRef> labels_;  // Of the Node being read.
};

RequestParser::RequestParser(RequestLimits limits) : state_(std::make_unique<State>(limits)) {}
RequestParser::~RequestParser() = default;

const RequestLimits& RequestParser::limits() const { return state_->limits(); }

Result<NodesRequest> RequestParser::ParseNodes(const http::Body& body,
                                               const scheduling::NodeIndex& index) {
  return state_->ParseNodes(WithoutBom(body.text()), index);
}

Result<PreemptRequest> RequestParser::ParsePreempt(const http::Body& body,
                                                   const scheduling::NodeIndex& index) {
  return state_->ParsePreempt(WithoutBom(body.text()), index);
}

Result<BindRequest> RequestParser::ParseBind(const http::Body& body) {
  return state_->ParseBind(WithoutBom(body.text()));
}

}  // namespace hotconf::extender
