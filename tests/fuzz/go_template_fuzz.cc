// Any text is refused with a line, or is a template that gives a file or an error with a line.
// Neither an error nor what may be shown of a file ever has the secret.
#include <cassert>
#include <cstdint>

#include "agent/roles/outputs/go_template/template.h"
#include "base/core/text.h"

namespace {

// Its letters are in no other value, and far too many to be guessed.
constexpr std::string_view kSecret = "QZXJKVWQZXJKVW";

bool HasSecret(std::string_view text) { return text.find(kSecret) != std::string_view::npos; }

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using hotconf::go_template::Template;
  static const hotconf::Node kTree = *hotconf::ParseDocument(
      "{a: 1, f: 1.10, s: 'é\"x', b: true, n: null, l: [0x1F, [], {k: v}], m: {x: {y: z}, p: " +
      std::string(kSecret) + "}, j: '{\"a\": [1.5]}'}");
  const hotconf::Limits limits{.entry_bytes = 20'000, .nodes = 2000};
  const std::string_view text(reinterpret_cast<const char*>(data), size);

  const auto parsed = Template::Parse("main", text, limits);
  if (!parsed.ok()) {
    assert(parsed.error().line > 0);
    return 0;
  }
  // The fuzzer can learn the secret from comparisons, and then write it itself.
  const bool can_spell = hotconf::ToLower(text).find("qzx") != std::string::npos;
  hotconf::go_template::Renderer renderer(
      kTree, [](const hotconf::Node& node) { return node.text == kSecret; }, limits);
  auto filled = renderer.Fill(*parsed, "mark");
  if (!filled.ok()) {
    assert(filled.error().line > 0 && (can_spell || !HasSecret(filled.error().ToString())));
    return 0;
  }
  assert(filled->text.size() <= limits.entry_bytes);
  for (const auto& [offset, length] : filled->confidential) {
    filled->text.replace(offset, length, length, '*');
  }
  assert(can_spell || !HasSecret(filled->text));
  return 0;
}
