#include "agent/roles/outputs/role/delivery_settings.h"

#include <algorithm>
#include <random>

#include "base/core/hash.h"

namespace hotconf::outputs {
namespace {

delivery::CallSettings CallSettingsOf(const action::Target& target, std::string_view key) {
  return {.id = HmacSha256(key, target.id),
          .label = target.action.Label(),
          .answers = target.action.Answers(),
          .on_start = target.on_start,
          .attempts = target.attempts,
          .timeout = target.action.timeout,
          .first_retry = target.first_retry,
          .longest_retry = target.longest_retry,
          .blocking = target.blocking,
          .gathers = target.action.ForChild()};
}

}  // namespace

delivery::Settings DeliverySettings(const Settings& settings, const Host& host,
                                    std::string_view key) {
  delivery::Settings result{.folder = settings.folder || settings.variables,
                            .in_order = settings.notify_in_order,
                            .pace = settings.pace,
                            .once = host.once,
                            .seed = std::random_device()()};
  if (settings.check) {
    Digest command;
    for (const std::string& word :
         std::get<action::ExecAction>(settings.check->action.what).arguments)
      command.Add(word);
    result.check = HmacSha256(key, command.Finish());
  }
  for (const action::Target& target : settings.notify)
    result.notify.push_back(CallSettingsOf(target, key));
  if (settings.restart) result.restart = CallSettingsOf(*settings.restart, key);
  if (const std::optional<action::VerifyOptions>& verify = settings.verify) {
    result.verify = {
        verify->probe.Label(), settings.uses_mark(), verify->timeout,         verify->hold,
        verify->interval,      verify->every,        verify->probe.ForChild()};
  }
  // Without a state folder, it is kept in the output's own, but only if a start would need it.
  const bool needed = result.gated() || !settings.traced.empty() ||
                      !std::ranges::all_of(settings.notify, &action::Target::on_start);
  result.saves = !settings.variables && (!host.state_dir.empty() || (result.folder && needed));
  return result;
}

}  // namespace hotconf::outputs
