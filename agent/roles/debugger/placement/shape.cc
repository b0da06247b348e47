#include <string_view>
#include <vector>

#include "agent/roles/debugger/placement/placement.h"
#include "base/document/document.h"
#include "base/document/reader.h"

namespace hotconf::placement {
namespace {

// "*" stands for every key that is not named. Null accepts anything.
constexpr std::string_view kShape = R"(
"*": null
apiVersion: string
kind: string
metadata:
  "*": null
  name: string
  namespace: string
  labels: &strings {"*": string}
  annotations: *strings
spec:
  clusterSets: [string]
  numberOfClusters: integer
  predicates:
    - requiredClusterSelector:
        labelSelector:
          matchLabels: *strings
          matchExpressions: &expressions [{key: string, operator: string, values: [string]}]
        claimSelector: {matchExpressions: *expressions}
        celSelector: {celExpressions: [string]}
  tolerations:
    - {key: string, operator: string, value: string, effect: string, tolerationSeconds: integer}
  prioritizerPolicy:
    mode: string
    configurations:
      - weight: integer
        scoreCoordinate:
          {type: string, builtIn: string, addOn: {resourceName: string, scoreName: string}}
  spreadPolicy: null
  decisionStrategy: null
  sortBy: null
  scoreRateLimit: null
)";

void Compare(const Reader& value, const Node& shape, Errors& unknown);

void CompareMembers(const Reader& map, const Node& shape, Errors& unknown) {
  const Node* others = shape.Find("*");
  for (const Reader& member : map.Members()) {
    const Node* named = shape.Find(member.name());
    if (const Node* expected = named != nullptr ? named : others) {
      Compare(member, *expected, unknown);
    }
  }
  if (others != nullptr || !map.node().is_map()) return;
  std::vector<std::string_view> keys;
  keys.reserve(shape.children.size());
  for (const Node& member : shape.children) keys.emplace_back(member.name);
  Reader(map.node(), unknown, map.path()).Only(keys);
}

void Compare(const Reader& value, const Node& shape, Errors& unknown) {
  if (!value.present() || shape.is_null()) return;
  if (shape.is_map()) {
    CompareMembers(value, shape, unknown);
  } else if (shape.is_list()) {
    for (const Reader& item : value.Items()) Compare(item, shape.children.front(), unknown);
  } else if (shape.text == "string") {
    if (!value.node().quoted) value.Fail("must be a string");
  } else if (value.node().quoted) {
    value.Fail("must be a number, not a string");
  } else {
    value.Int();
  }
}

}  // namespace

Findings CheckShape(const Node& placement) {
  static const Node kParsedShape = *ParseDocument(kShape);
  Findings findings;
  Compare(Reader(placement, findings.errors), kParsedShape, findings.warnings);
  return findings;
}

}  // namespace hotconf::placement
