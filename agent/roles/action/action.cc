#include "agent/roles/action/action.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace hotconf::action {

std::string Action::Label() const {
  if (const auto* http = std::get_if<HttpAction>(&what)) {
    return http->request.method + " " + net::DisplayUrl(http->request.url);
  }
  if (const auto* signal = std::get_if<SignalAction>(&what)) {
    return fmt::format("SIG{} to {}", sigabbrev_np(signal->number),
                       signal->child             ? "the program"
                       : signal->process.empty() ? signal->pid_file.native()
                                                 : signal->process);
  }
  if (const auto* exec = std::get_if<ExecAction>(&what)) return exec->arguments.front();
  if (ForChild()) return "the program";
  const auto& rollout = std::get<RolloutAction>(what);
  return fmt::format("rollout of {} {}", rollout.kind, rollout.name);
}

bool Action::Answers() const {
  if (const auto* signal = std::get_if<SignalAction>(&what))
    return signal->runtime_info.has_value();
  return !std::holds_alternative<RolloutAction>(what);
}

bool Action::ForChild() const {
  const auto* signal = std::get_if<SignalAction>(&what);
  return signal != nullptr ? signal->child : std::holds_alternative<ChildAction>(what);
}

bool Action::SendsMark() const {
  const auto has_tag = [](const std::string& text) { return text.find(kMarkTag) != text.npos; };
  if (const auto* http = std::get_if<HttpAction>(&what)) return has_tag(http->request.url);
  const auto* exec = std::get_if<ExecAction>(&what);
  return exec != nullptr && std::ranges::any_of(exec->arguments, has_tag);
}

bool Action::ExpectsMark() const {
  const auto* http = std::get_if<HttpAction>(&what);
  return http != nullptr && http->contains.find(kMarkTag) != std::string::npos;
}

}  // namespace hotconf::action
