// Which proxy a Go program would use, given the same variables. libcurl reads them differently.
#pragma once

#include <string>
#include <string_view>

namespace hotconf::net {

// Each is the variable in capitals or, if that is empty, the one in small letters.
struct ProxyVariables {
  static ProxyVariables OfThisProcess();

  std::string https_proxy;
  std::string http_proxy;
  std::string no_proxy;
};

// The variable's text, or "" if `url` is to be reached directly, as loopback always is.
std::string ChooseProxy(const ProxyVariables& variables, std::string_view url);

}  // namespace hotconf::net
