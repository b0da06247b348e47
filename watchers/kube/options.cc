#include "watchers/kube/options.h"

namespace hotconf::kube {
namespace {

void ReadTimeSetting(const Reader& setting, Duration& time) {
  time = setting.Time(time);
  if (time == Duration::zero()) setting.Fail("must be above zero");
}

}  // namespace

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
  ReadTimeSetting(section["requestTimeout"], options.request_timeout);
  ReadTimeSetting(section["execTimeout"], options.exec_timeout);
  ReadTimeSetting(section["watchTimeout"], options.watch_timeout);
  ReadTimeSetting(section["watchGrace"], options.watch_grace);
  ReadTimeSetting(section["relistInterval"], options.relist_interval);
  ReadTimeSetting(section["retryDelay"], options.retry_delay);
  ReadTimeSetting(section["maxRetryDelay"], options.max_retry_delay);
  options.event_delay = section["eventDelay"].Time(options.event_delay);
  options.page_size = section["pageSize"].Size(options.page_size);
  options.response_bytes = section["responseBytes"].Size(options.response_bytes);
  options.pending_events = section["pendingEvents"].Size(options.pending_events);
  return options;
}

}  // namespace hotconf::kube
