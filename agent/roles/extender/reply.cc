#include "agent/roles/extender/reply.h"

#include <fmt/format.h>

#include <memory>
#include <string>

#include "base/core/json_string.h"

namespace hotconf::extender {
namespace {

constexpr size_t kUsualBytesPerNode = 80;

// Writes JSON from literal pieces and strings.
class ReplyWriter {
 public:
  explicit ReplyWriter(size_t expected_bytes = 0) { text_.reserve(expected_bytes); }

  ReplyWriter& Raw(std::string_view json) {
    text_ += json;
    return *this;
  }
  ReplyWriter& String(std::string_view text) {
    AppendJsonString(text_, text);
    return *this;
  }
  ReplyWriter& Number(int64_t number) {
    const fmt::format_int digits(number);
    return Raw({digits.data(), digits.size()});
  }
  // Starts an item or a member.
  ReplyWriter& Next() {
    if (text_.back() != '[' && text_.back() != '{') text_ += ',';
    return *this;
  }
  std::string Take() { return std::move(text_); }

 private:
  std::string text_;
};

void WriteFailures(const NodesRequest& request, const Verdicts& verdicts, bool resolvable,
                   ReplyWriter& out) {
  std::string_view reason;  // Neighbours mostly share theirs, which is then quoted once.
  std::string quoted;
  for (size_t i = 0; i < request.nodes.size(); ++i) {
    const auto& refusal = verdicts.refusals[i];
    if (!refusal || refusal->resolvable != resolvable) continue;
    if (refusal->reason.data() != reason.data()) {
      reason = refusal->reason;
      quoted = ReplyWriter().Raw(":").String(reason).Take();
    }
    out.Next().String(request.nodes[i].name).Raw(quoted);
  }
}

std::string FinishFilterReply(const NodesRequest& request, const Verdicts& verdicts,
                              ReplyWriter& out) {
  WriteFailures(request, verdicts, true, out.Raw(R"(,"FailedNodes":{)"));
  WriteFailures(request, verdicts, false, out.Raw(R"(},"FailedAndUnresolvableNodes":{)"));
  return out.Raw(R"(},"Error":""})").Take();
}

// Neighbours that both pass become one slice, with the request's own comma.
std::vector<std::string_view> PassedObjects(const NodesRequest& request, const Verdicts& verdicts) {
  std::vector<std::string_view> slices;
  for (size_t i = 0; i < request.objects.size(); ++i) {
    if (verdicts.refusals[i]) continue;
    const std::string_view object = request.objects[i];
    if (i > 0 && !verdicts.refusals[i - 1]) {
      slices.back() = {slices.back().data(), object.data() + object.size()};
      continue;
    }
    if (!slices.empty()) slices.emplace_back(",");
    slices.push_back(object);
  }
  return slices;
}

}  // namespace

http::Response FilterReply(const NodesRequest& request, const Verdicts& verdicts) {
  ReplyWriter out(request.nodes.size() * kUsualBytesPerNode);
  if (request.by_name) {
    out.Raw(R"({"Nodes":null,"NodeNames":[)");
    for (size_t i = 0; i < request.nodes.size(); ++i) {
      if (!verdicts.refusals[i]) out.Next().String(request.nodes[i].name);
    }
    return http::JsonResponse(200, FinishFilterReply(request, verdicts, out.Raw("]")));
  }
  http::Response response = http::JsonResponse(200, R"({"Nodes":{"items":[)");
  const auto tail = std::make_shared<const std::string>(
      FinishFilterReply(request, verdicts, out.Raw(R"(]},"NodeNames":null)")));
  response.slices = PassedObjects(request, verdicts);
  response.slices.emplace_back(*tail);
  response.keep = tail;
  return response;
}

http::Response PrioritizeReply(const NodesRequest& request,
                               std::span<const scheduling::Score> scores) {
  ReplyWriter out(request.nodes.size() * kUsualBytesPerNode);
  out.Raw("[");
  for (size_t i = 0; i < scores.size(); ++i) {
    const std::optional<int>& total = scores[i].total;
    if (!total) continue;
    out.Next().Raw(R"({"Host":)").String(request.nodes[i].name);
    out.Raw(R"(,"Score":)").Number(*total).Raw("}");
  }
  return http::JsonResponse(200, out.Raw("]").Take());
}

http::Response PreemptReply(const PreemptRequest& request, const Verdicts& verdicts) {
  ReplyWriter out;
  out.Raw(R"({"NodeNameToMetaVictims":{)");
  for (size_t i = 0; i < request.nodes.size(); ++i) {
    if (verdicts.refusals[i]) continue;
    const Victims& victims = request.victims[i];
    out.Next().String(request.nodes[i].name).Raw(R"(:{"Pods":[)");
    for (const std::string_view uid : victims.uids) {
      out.Next().Raw(R"({"UID":)").String(uid).Raw("}");
    }
    out.Raw(R"(],"NumPDBViolations":)").Number(victims.pdb_violations).Raw("}");
  }
  return http::JsonResponse(200, out.Raw("}}").Take());
}

http::Response ErrorReply(int status, std::string_view message) {
  return http::JsonResponse(status,
                            ReplyWriter().Raw(R"({"Error":)").String(message).Raw("}").Take());
}

}  // namespace hotconf::extender
