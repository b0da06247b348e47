// The grammar of Kubernetes names and labels. Each error quotes the text and states the rule.
#pragma once

#include <string>
#include <string_view>

#include "base/core/result.h"
#include "base/document/reader.h"

namespace hotconf {

// An RFC 1123 label, such as a namespace's name.
Result<void> CheckDnsLabel(std::string_view text);
// An RFC 1123 subdomain, such as the name of a Node or a ConfigMap.
Result<void> CheckDnsSubdomain(std::string_view text);
// A qualified name, `[subdomain/]name`: the key of a label, a taint or a toleration.
Result<void> CheckLabelKey(std::string_view text);
// May be empty.
Result<void> CheckLabelValue(std::string_view text);

// The text at `place`, or `fallback` if there is none. If `check` refuses it, that is an error
// there.
std::string ReadChecked(const Reader& place, Result<void> (*check)(std::string_view),
                        std::string_view fallback = "");

}  // namespace hotconf
