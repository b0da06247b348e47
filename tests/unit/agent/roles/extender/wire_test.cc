#include <gmock/gmock.h>

#include <random>

#include "../scheduling/world.h"
#include "agent/roles/extender/node_slices.h"
#include "agent/roles/extender/reply.h"
#include "agent/roles/extender/request.h"
#include "base/core/json.h"
#include "tests/unit/support/files.h"

namespace hotconf::extender {
namespace {

using ::testing::HasSubstr;

class Wire : public ::testing::Test {
 protected:
  Wire() {
    world.AddNode("node-000", {{"x", "1"}});
    world.AddNode("node-001");
  }

  const http::Body& Send(std::string_view text) {
    sent = {};
    EXPECT_TRUE(sent.Append(text));
    return sent;
  }

  Result<Json> Filter(std::string_view text) {
    const Result<NodesRequest> request = parser.ParseNodes(Send(text), *world.cluster.nodes);
    if (!request.ok()) return request.error();
    const scheduling::Evaluation evaluation = world.Evaluate(request->pod);
    const http::Response reply = FilterReply(*request, Verdicts::Of(evaluation, request->nodes));
    std::string whole = reply.body;
    for (const std::string_view slice : reply.slices) whole += slice;
    return Json::parse(whole);
  }

  Json Preempt(std::string_view text) {
    const PreemptRequest request = *parser.ParsePreempt(Send(text), *world.cluster.nodes);
    const scheduling::Evaluation evaluation = world.Evaluate(request.pod);
    return Json::parse(PreemptReply(request, Verdicts::Of(evaluation, request.nodes)).body);
  }

  static std::string Captured(const std::string& name) {
    return test::ReadProjectFile("tests/vectors/wire/extender-" + name + ".json");
  }

  scheduling::World world{scheduling::LabelPolicy("x", "require: {matchLabels: {x: 1}}")};
  RequestParser parser{{.nodes = 5, .depth = 20}};
  http::Body sent;
};

TEST_F(Wire, AnswersNamesWithNames) {
  EXPECT_EQ(*Filter(Captured("filter-request")), Json::parse(R"({
    "Nodes": null, "NodeNames": ["node-000"], "Error": "",
    "FailedAndUnresolvableNodes": {"node-001": "NodePolicy x requires x=1"},
    "FailedNodes": {"node-002": "not in hotconf's Node cache"}})"));
}

TEST_F(Wire, ReturnsEveryChoiceOfWholeNodesUnchanged) {
  Json request = Json::parse(Captured("filter-request-full-nodes"));
  Json node = request["Nodes"]["items"][0];
  for (unsigned choice = 0; choice < 16; ++choice) {
    Json& items = request["Nodes"]["items"] = Json::array();
    Json passed = Json::array();
    for (unsigned i = 0; i < 4; ++i) {
      const bool passes = ((choice >> i) & 1U) != 0;
      node["metadata"]["name"] = "\"\xC3\xA9\n" + std::to_string(i);
      node["metadata"]["labels"]["x"] = passes ? "1" : "2";
      items.push_back(node);
      if (passes) passed.push_back(node);
    }
    Json reply = *Filter(request.dump(choice % 2 == 0 ? -1 : 1));
    EXPECT_EQ(reply["Nodes"]["items"], passed);
    EXPECT_EQ(reply["FailedAndUnresolvableNodes"].size(), 4 - passed.size());
  }
}

TEST_F(Wire, IsNotMisledByWhatLooksLikeTheSchedulersLayout) {
  const auto request = [](const std::string& pod, const std::string& inside) {
    return R"({"Pod":{"p":)" + pod + R"(},"Nodes":{"metadata":{},"items":[)" +
           R"({"metadata":{"name":"a","labels":{"x":"1"}},"m":)" + inside +
           R"(},{"metadata":{"name":"b"}}]},"NodeNames":null})";
  };
  const std::string nodes = R"([{"metadata":{"name":"c"}},{"metadata":{"name":"d"}}])";
  const std::string list = R"({"a":1,"Nodes":{"metadata":{},"items":)" + nodes + "}}";
  for (const std::string& body :
       {request("1", "1"), request("1", nodes), request(list, "1"), request(list, list)}) {
    SCOPED_TRACE(body);
    Json reply = *Filter(body);
    EXPECT_EQ(reply["Nodes"]["items"], Json::array({Json::parse(body)["Nodes"]["items"][0]}));
    EXPECT_EQ(reply["FailedAndUnresolvableNodes"], (Json{{"b", "NodePolicy x requires x=1"}}));
  }
  const std::string_view like_names =
      R"({"Pod":{"p":1,"Nodes":null,"NodeNames":[]},"Nodes":{"items":[{"metadata":{"name":"b"}}]},)"
      R"("z":["z"]})";
  EXPECT_TRUE((*Filter(like_names))["FailedAndUnresolvableNodes"].contains("b"));
}

TEST_F(Wire, TheLayoutOfARealSchedulerIsGuessed) {
  const std::string text = Captured("filter-request-full-nodes");
  const std::string_view body = Send(text).text();
  ASSERT_FALSE(FindNodes(body, 100).empty());
  EXPECT_EQ(GuessNodes(body, 100), FindNodes(body, 100));
  EXPECT_EQ(GuessNodes(body, 1), FindNodes(body, 1));
  EXPECT_EQ(GuessNodes(Captured("filter-request"), 100), Slices());
}

TEST_F(Wire, TakesWhatAPersonWouldType) {
  const std::string_view body =
      "\xEF\xBB\xBF{\"pod\": {},\r\n\"nodes\": {\"items\": [{\"metadata\": "
      "{\"name\": \"a\", \"labels\": {\"\\u0078\": \"1\"}}}]}}\r\n";
  EXPECT_EQ((*Filter(body))["Nodes"]["items"].size(), 1);
  EXPECT_EQ((*Filter(R"({"Pod": {}, "Nodes": {"items": null}})"))["Nodes"]["items"], Json::array());
  EXPECT_EQ((*Filter(R"({"Pod": {}, "nodenames": []})"))["NodeNames"], Json::array());
}

TEST_F(Wire, RefusesBadBodiesWithAReason) {
  const auto with_node = [](const std::string& member, const std::string& after = "") {
    return R"({"Pod": {}, "Nodes": {"items": [{"metadata": {"name": "a"}, "m": )" + member + "}" +
           after + "]}}";
  };
  ASSERT_TRUE(Filter(with_node("true")).ok());
  const std::pair<std::string, std::string_view> cases[] = {
      {"", "not valid JSON"},
      {"[]", "JSON object"},
      {R"({"NodeNames": []})", "Pod is required"},
      {R"({"Pod": {}})", "Nodes or NodeNames"},
      {R"({"Pod": {"metadata": 1}, "NodeNames": []})", "Pod.metadata"},
      {R"({"Pod": {"metadata": {"labels": {"a": 1}}}, "NodeNames": []})", "Pod.metadata"},
      {R"({"Pod": {}, "NodeNames": [""]})", "list of names"},
      {R"({"Pod": {}, "NodeNames": ["a", "b", "c", "d", "e", "f"]})", "extender.limits.nodes"},
      {R"({"Pod": {}, "Nodes": []})", "list of objects"},
      {R"({"Pod": {}, "Nodes": {"items": [{}]}})", "metadata.name"},
      {R"({"Pod":{},"nodes":null,"NodeNames":["a"],"Nodes":{"metadata":{},"items":[)"
       R"({"metadata":{"name":"b"}}]},"NodeNames":null})",
       "Nodes is given more than once"},
      {with_node("1", ", 2"), "list of objects"},
      {with_node("1", ","), "not valid JSON"},
      {with_node("tru"), "not valid JSON"},
      {with_node("[1,,2}"), "not valid JSON"},
      {with_node(R"("\q")"), "not valid JSON"},
      {with_node("1") + "1", "not valid JSON"},
      {with_node(std::string(5000, '[') + std::string(5000, ']')), "extender.limits.depth"},
  };
  for (const auto& [body, message] : cases) {
    const Result<Json> reply = Filter(body);
    ASSERT_FALSE(reply.ok()) << body;
    EXPECT_THAT(reply.error().message, HasSubstr(message)) << body;
  }
}

TEST_F(Wire, AcceptsNoDamagedBodyThatIsNotJson) {
  const std::string items = R"("items":[{"metadata":{"name":"a"},"s":[1,{}]},)"
                            R"({"metadata":{"name":"b","labels":{"x":"1"}},"t":null}]})";
  const std::string good[] = {
      R"({"Pod":{},"Nodes":{)" + items + R"(,"z":[true]})",
      R"({"Pod":{},"Nodes":{"metadata":{},)" + items + R"(,"NodeNames":null})"};
  const std::string_view marks = R"({}[],:"\ 1)";
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): repeatable.
  int accepted = 0;
  for (int round = 0; round < 6000; ++round) {
    std::string body = good[round % 2];
    body.replace(random() % body.size(), random() % 3, random() % 2,
                 marks[random() % marks.size()]);
    if (!Filter(body).ok()) continue;
    ++accepted;
    ASSERT_TRUE(Json::accept(body)) << body;
  }
  EXPECT_GT(accepted, 100);
}

TEST_F(Wire, PreemptKeepsOnlyNodesThatPassInBothForms) {
  EXPECT_EQ(Preempt(Captured("preempt-request")), Json::parse(R"({"NodeNameToMetaVictims": {
    "node-000": {"Pods": [{"UID": "bdec6fd8-23a9-4cca-8d4f-efea347488f2"}], "NumPDBViolations": 0}}})"));
  EXPECT_EQ(Preempt(R"({"Pod": {}, "NodeNameToMetaVictims": null, "NodeNameToVictims": {
                "node-000": {"Pods": [{"metadata": {"uid": "u"}}], "NumPDBViolations": 2},
                "node-001": {"Pods": null}}})"),
            Json::parse(R"({"NodeNameToMetaVictims": {
                "node-000": {"Pods": [{"UID": "u"}], "NumPDBViolations": 2}}})"));
}

TEST_F(Wire, BindTakesOnlyRealNames) {
  const BindRequest request = *parser.ParseBind(Send(Captured("bind-request")));
  EXPECT_EQ(request.ns + "/" + request.name + " " + request.node, "default/web-1 node-001");
  const auto bad = parser.ParseBind(Send(R"({"PodNamespace": "a", "PodName": "..", "Node": "n"})"));
  ASSERT_FALSE(bad.ok());
  EXPECT_THAT(bad.error().message, HasSubstr("PodName"));
}

}  // namespace
}  // namespace hotconf::extender
