// Fills a template for 10,000 backends from their parsed tree. baselines/render.go does the same
// work in Go. The label is the result's SHA-256.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <string>

#include "agent/roles/outputs/go_template/template.h"
#include "base/core/hash.h"
#include "base/document/document.h"

namespace hotconf::go_template {
namespace {

constexpr std::string_view kTemplate = R"(backend web
{{- range $name, $backend := .backends}}
  server {{$name}} {{.address}}:{{.port}} weight {{.weight}}{{if .backup}} backup{{end}}
{{- if eq .zone "b"}} check{{end}}
{{- end}}
)";

std::string Backends() {
  std::string text = "backends:\n";
  for (int i = 0; i < 10'000; ++i) {
    text += fmt::format(
        "  web-{}: {{address: 10.0.{}.{}, port: {}, weight: {}, backup: {}, zone: {}}}\n", i,
        i / 256, i % 256, 8000 + i % 100, i % 10, i % 7 == 0, "abc"[i % 3]);
  }
  return text;
}

void Render(benchmark::State& state) {
  const Node tree = *ParseDocument(Backends());
  const Template recipe = *Template::Parse("backends", kTemplate);
  Result<Filled> filled = Error{"not filled"};
  for ([[maybe_unused]] auto turn : state) {
    filled = Renderer(tree, [](const Node&) { return false; }).Fill(recipe);
  }
  if (!filled.ok()) return state.SkipWithError(filled.error().ToString().c_str());
  state.SetLabel(Sha256(filled->text));
}
BENCHMARK(Render)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace hotconf::go_template
