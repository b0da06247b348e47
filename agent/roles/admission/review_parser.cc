#include "agent/roles/admission/review_parser.h"

#include <simdjson.h>

#include <stdexcept>
#include <string_view>
#include <type_traits>

#include "base/document/quantity.h"

namespace hotconf::admission {
namespace {

namespace dom = simdjson::dom;

static_assert(http::Body::kPadding >= simdjson::SIMDJSON_PADDING);

// Thrown by the readers below, and caught before it leaves this file.
class Malformed : public std::runtime_error {
 public:
  Malformed(std::string_view member, std::string_view fault)
      : std::runtime_error("malformed AdmissionReview: \"" + std::string(member) + "\" " +
                           std::string(fault)) {}
};

// None if it is null.
template <typename T>
std::optional<T> As(dom::element element, std::string_view name) {
  T value{};
  if (element.get(value) == simdjson::SUCCESS) return value;
  if (element.is_null()) return std::nullopt;
  throw Malformed(name, "is of the wrong type");
}

// None if it, or the object that should hold it, is null or missing.
template <typename T>
std::optional<T> Member(const std::optional<dom::object>& object, std::string_view name) {
  dom::element member;
  if (!object || object->at_key(name).get(member) != simdjson::SUCCESS || member.is_null()) {
    return std::nullopt;
  }
  if constexpr (std::is_same_v<T, dom::element>) {
    return member;
  } else {
    return As<T>(member, name);
  }
}

std::string_view TextMember(const std::optional<dom::object>& object, std::string_view name) {
  return Member<std::string_view>(object, name).value_or("");
}

std::string_view ReadApiVersion(const std::optional<dom::object>& root) {
  if (const std::string_view kind = TextMember(root, "kind");
      !kind.empty() && kind != "AdmissionReview") {
    throw Malformed("kind", "must be AdmissionReview");
  }
  const std::string_view given = TextMember(root, "apiVersion");
  for (const std::string_view known : {"admission.k8s.io/v1", "admission.k8s.io/v1beta1"}) {
    if (given.empty() || given == known) return known;
  }
  throw Malformed("apiVersion", "must be admission.k8s.io/v1");
}

Operation ReadOperation(std::string_view name) {
  if (name.empty()) throw Malformed("operation", "is missing");
  if (name == "CREATE") return Operation::kCreate;
  if (name == "UPDATE") return Operation::kUpdate;
  return name == "DELETE" ? Operation::kDelete : Operation::kOther;
}

Review ReadReview(const std::optional<dom::object>& root,
                  const std::optional<dom::object>& request) {
  if (!request) throw Malformed("request", "is missing");
  const std::string_view uid = TextMember(request, "uid");
  if (uid.empty()) throw Malformed("uid", "is missing");
  const auto resource = Member<dom::object>(request, "resource");
  if (!resource) throw Malformed("resource", "is missing");
  const bool core =
      TextMember(resource, "group").empty() && TextMember(request, "subResource").empty();
  return {.api_version = ReadApiVersion(root),
          .uid = std::string(uid),
          .operation = ReadOperation(TextMember(request, "operation")),
          .core_resource = std::string(core ? TextMember(resource, "resource") : ""),
          .ns = std::string(TextMember(request, "namespace")),
          .name = std::string(TextMember(request, "name"))};
}

bool IsAboveZero(const std::optional<dom::object>& amounts, std::string_view resource) {
  const auto amount = Member<dom::element>(amounts, resource);
  if (!amount) return false;
  if (amount->is_number()) return As<double>(*amount, resource) > 0.0;
  const Result<Quantity> quantity = Quantity::Parse(TextMember(amounts, resource));
  if (!quantity.ok()) throw Malformed(resource, "is not a quantity");
  return *quantity > Quantity();
}

bool AsksForResources(const std::optional<dom::object>& resources) {
  for (const std::string_view side : {"requests", "limits"}) {
    const auto amounts = Member<dom::object>(resources, side);
    if (IsAboveZero(amounts, "cpu") || IsAboveZero(amounts, "memory")) return true;
  }
  return false;
}

// In Kubernetes' order: a stated class is believed, and pod-level resources hide the containers'.
bool IsBestEffort(const std::optional<dom::object>& pod, const std::optional<dom::object>& spec) {
  const std::string_view stated = TextMember(Member<dom::object>(pod, "status"), "qosClass");
  if (!stated.empty()) return stated == "BestEffort";
  if (const auto own = Member<dom::object>(spec, "resources")) return !AsksForResources(own);
  for (const std::string_view list : {"containers", "initContainers"}) {
    const auto containers = Member<dom::array>(spec, list);
    if (!containers) continue;
    for (const dom::element container : *containers) {
      if (AsksForResources(Member<dom::object>(As<dom::object>(container, list), "resources"))) {
        return false;
      }
    }
  }
  return true;
}

Tolerations ReadPodTolerations(const std::optional<dom::object>& spec) {
  Tolerations tolerations;
  const auto items = Member<dom::array>(spec, "tolerations");
  if (!items) return tolerations;
  for (const dom::element item : *items) {
    const auto members = As<dom::object>(item, "tolerations");
    tolerations.push_back({.key = std::string(TextMember(members, "key")),
                           .op = std::string(TextMember(members, "operator")),
                           .value = std::string(TextMember(members, "value")),
                           .effect = std::string(TextMember(members, "effect")),
                           .seconds = Member<int64_t>(members, "tolerationSeconds")});
  }
  return tolerations;
}

std::string MemberJson(const std::optional<dom::object>& request, std::string_view name) {
  const auto member = Member<dom::element>(request, name);
  return member ? simdjson::minify(*member) : "";
}

}  // namespace

struct ReviewParser::State {
  dom::parser parser;
  std::optional<dom::object> request;
};

ReviewParser::ReviewParser() : state_(std::make_unique<State>()) {}

ReviewParser::~ReviewParser() = default;

Result<Review> ReviewParser::Parse(const http::Body& body) {
  state_->request.reset();
  if (body.size() == 0) return Error{"the body is empty; send an AdmissionReview"};
  dom::element document;
  if (const simdjson::error_code code =
          state_->parser.parse(body.data(), body.size(), /*realloc_if_needed=*/false)
              .get(document)) {
    return Error{std::string("the body is not JSON: ") + simdjson::error_message(code)};
  }
  if (!document.is_object()) return Error{"the body is not an object; send an AdmissionReview"};
  try {
    const auto root = As<dom::object>(document, "");
    state_->request = Member<dom::object>(root, "request");
    return ReadReview(root, state_->request);
  } catch (const Malformed& malformed) {
    return Error{malformed.what()};
  }
}

Result<std::optional<Pod>> ReviewParser::ReadPod() const {
  try {
    const auto object = Member<dom::object>(state_->request, "object");
    const std::string_view kind = TextMember(object, "kind");
    if (!object || (!kind.empty() && kind != "Pod")) return std::optional<Pod>();
    const auto spec = Member<dom::object>(object, "spec");
    return std::optional(Pod{.has_spec = spec.has_value(),
                             .best_effort = IsBestEffort(object, spec),
                             .tolerations = ReadPodTolerations(spec)});
  } catch (const Malformed& malformed) {
    return Error{malformed.what()};
  }
}

std::string ReviewParser::ObjectJson() const { return MemberJson(state_->request, "object"); }

std::string ReviewParser::OldObjectJson() const { return MemberJson(state_->request, "oldObject"); }

}  // namespace hotconf::admission
