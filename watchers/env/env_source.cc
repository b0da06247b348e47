#include "watchers/env/env_source.h"

#include <unistd.h>

#include "base/core/lifetime.h"

namespace hotconf {
namespace {

// Nobody else can change a process's environment, so one look is enough.
class EnvSource final : public Source {
 public:
  EnvSource(Loop& loop, const EnvOptions& options) : loop_(loop) {
    SourceObject object{.id = {.kind = kEnvKind, .name = options.prefix}, .readers = kOwnerOnly};
    for (char** variable = environ; *variable != nullptr; ++variable) {
      std::string_view text = *variable;
      if (!text.starts_with(options.prefix)) continue;
      text.remove_prefix(options.prefix.size());
      const size_t equals = text.find('=');
      if (equals == 0 || equals == std::string_view::npos) continue;
      object.entries.push_back({.key = std::string(text.substr(0, equals)),
                                .bytes = MakeBytes(std::string(text.substr(equals + 1)))});
    }
    state_.objects.push_back(std::make_shared<const SourceObject>(std::move(object)));
    state_.loaded = true;
  }

  const SourceState& state() const override { return state_; }
  void Refresh(std::function<void()> done) override {
    loop_.Post(lifetime_.Guard(std::move(done)));
  }

 private:
  Loop& loop_;
  SourceState state_;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<Source> OpenEnvSource(Loop& loop, const EnvOptions& options) {
  return std::make_unique<EnvSource>(loop, options);
}

}  // namespace hotconf
