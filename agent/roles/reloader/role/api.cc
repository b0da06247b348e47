#include "agent/roles/reloader/role/api.h"

#include <fmt/core.h>

#include "base/core/text.h"

namespace hotconf::reloader {
namespace {

std::string Within(std::string_view ns) {
  return ns.empty() ? "" : "namespaces/" + UrlEncode(ns) + "/";
}

}  // namespace

std::string PathOf(SourceKind kind, std::string_view ns) {
  return fmt::format("/api/v1/{}{}", Within(ns), ResourceOf(kind));
}

std::string PathOf(WorkloadKind kind, std::string_view ns) {
  return fmt::format("/apis/{}/{}{}", ApiOf(kind).api_version, Within(ns), ApiOf(kind).resource);
}

std::string PathOf(const WorkloadKey& workload) {
  return PathOf(workload.kind, workload.ns) + "/" + UrlEncode(workload.name);
}

std::string ListOfOne(const std::string& collection, std::string_view name, Revision revision) {
  const std::string selector = "metadata.name=" + WithBackslashes(name, "\\,=");
  std::string path = collection + "?fieldSelector=" + UrlEncode(selector);
  if (revision > 0) path += fmt::format("&resourceVersion={}&resourceVersionMatch=Exact", revision);
  return path;
}

int StatusOf(const Result<kube::ApiResponse>& answer) { return answer.ok() ? answer->status : 0; }

net::Call Writer::Send(kube::ApiRequest request, kube::Client::Done done) {
  if (!may_write_()) return {};
  // GitOps tools are told to overlook the fields of this manager.
  if (request.method != "DELETE") {
    request.path += request.path.find('?') == std::string::npos ? '?' : '&';
    request.path += "fieldManager=Reloader";
  }
  return client_.Send(std::move(request), std::move(done));
}

}  // namespace hotconf::reloader
