// A selector in either form must survive being printed and parsed again.
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "base/document/document.h"
#include "base/kube/selector.h"

namespace hotconf {
namespace {

void CheckRoundTrip(const Selector& selector) {
  const Result<Selector> again = Selector::Parse(selector.ToString());
  if (!again.ok() || *again != selector) std::abort();
  const Labels labels = {{"a", "1"}, {"zone", "x"}};
  const std::vector<LabelRef> refs(labels.begin(), labels.end());
  if (selector.FirstUnmet(labels) != selector.FirstUnmet(refs)) std::abort();
}

void FuzzSelectors(std::string_view text) {
  if (const Result<Selector> parsed = Selector::Parse(text); parsed.ok()) CheckRoundTrip(*parsed);
  const Result<Node> document = ParseDocument(text);
  if (!document.ok()) return;
  Errors errors;
  const Selector selector = Selector::Read(Reader(*document, errors));
  if (errors.empty()) CheckRoundTrip(selector);
}

}  // namespace
}  // namespace hotconf

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hotconf::FuzzSelectors({reinterpret_cast<const char*>(data), size});
  return 0;
}
