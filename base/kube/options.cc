#include "base/kube/options.h"

namespace hotconf::kube {

ClientOptions ReadClientOptions(const Reader& section, const std::filesystem::path& base) {
  section.Only({"kubeconfig", "context", "namespace", "nodeName", "requestTimeout", "execTimeout",
                "watchTimeout", "watchGrace", "relistInterval", "retryDelay", "maxRetryDelay",
                "eventDelay", "pageSize", "responseBytes", "pendingEvents", "insecureSkipVerify"});
  ClientOptions options;
  options.kubeconfig = section["kubeconfig"].Path(base);
  options.context = section["context"].Text();
  options.ns = section["namespace"].Text();
  options.node_name = section["nodeName"].Text();
  options.insecure = section["insecureSkipVerify"].Bool();
  options.request_timeout = section["requestTimeout"].PositiveTime(options.request_timeout);
  options.exec_timeout = section["execTimeout"].PositiveTime(options.exec_timeout);
  options.watch_timeout = section["watchTimeout"].PositiveTime(options.watch_timeout);
  options.watch_grace = section["watchGrace"].PositiveTime(options.watch_grace);
  options.relist_interval = section["relistInterval"].PositiveTime(options.relist_interval);
  options.retry_delay = section["retryDelay"].PositiveTime(options.retry_delay);
  options.max_retry_delay = section["maxRetryDelay"].PositiveTime(options.max_retry_delay);
  options.event_delay = section["eventDelay"].Time(options.event_delay);
  options.page_size = section["pageSize"].Size(options.page_size);
  options.response_bytes = section["responseBytes"].Size(options.response_bytes);
  options.pending_events = section["pendingEvents"].Size(options.pending_events);
  return options;
}

}  // namespace hotconf::kube
