#include "base/formats/writers.h"

#include <algorithm>

namespace hotconf {
namespace {

void AddLeaves(const Node& mapping, const std::string& prefix, std::vector<KeyedNode>& leaves) {
  for (const Node& member : mapping.children) {
    if (member.is_map()) {
      AddLeaves(member, prefix + member.name + ".", leaves);
    } else {
      leaves.push_back({prefix + member.name, &member});
    }
  }
}

}  // namespace

std::string KeyOf(const Node& child, const Node& parent, const std::string& above) {
  if (parent.is_list()) return above;
  return above.empty() ? child.name : above + "." + child.name;
}

std::vector<KeyedNode> LeavesOf(const Node& mapping) {
  std::vector<KeyedNode> leaves;
  AddLeaves(mapping, "", leaves);
  return leaves;
}

std::string WithPoint(std::string literal) {
  const size_t exponent = std::min(literal.find_first_of("eE"), literal.size());
  if (exponent < literal.size() && literal.find_first_of("+-", exponent) == std::string::npos) {
    literal.insert(exponent + 1, "+");
  }
  if (literal.find('.') == std::string::npos) literal.insert(exponent, ".0");
  return literal;
}

}  // namespace hotconf
