#pragma once

#include "agent/roles/admission/config_map_webhook.h"
#include "agent/roles/admission/decisions.h"
#include "agent/roles/admission/toleration_webhook.h"
#include "base/core/log.h"
#include "base/http_server/service.h"
#include "config/store.h"

namespace hotconf::admission {

// What the routes lead to. All of it must outlive the server.
struct Webhooks {
  const SnapshotStore& store;
  Logger logger;
  Decisions& decisions;
  TolerationWebhook* tolerations;  // Null if they are switched off.
  ConfigMapWebhook& config_maps;
};

// POST /admit/tolerations/mutate, /admit/tolerations/validate and /admit/configmaps.
http::Service MakeService(const Webhooks& webhooks);

}  // namespace hotconf::admission
