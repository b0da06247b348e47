# For `promtool test rules`: each alert is silent before its time, and for a healthy agent.
rule_files: [../../../deploy/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'hotconf_last_reload_successful{instance="bad"}', values: 0x70}
      - {series: 'hotconf_last_reload_successful{instance="tenant"}', values: 1x70}
      - {series: 'hotconf_last_reload_successful{instance="good"}', values: 1x70}
      - {series: 'hotconf_source_objects{instance="tenant", source="s", state="rejected"}', values: 1x70}
      - {series: 'hotconf_source_objects{instance="good", source="s", state="inForce"}', values: 1x70}
      - {series: 'hotconf_source_age_seconds{instance="bad", source="s"}', values: 0+60x70}
      - {series: 'hotconf_source_age_seconds{instance="good", source="s"}', values: 0x70}
      - {series: 'hotconf_output_delivered{instance="bad", output="o"}', values: 0x70}
      - {series: 'hotconf_output_delivered{instance="good", output="o"}', values: 1x70}
      - {series: 'hotconf_output_delivered{instance="silent", output="o"}', values: 1x70}
      - {series: 'hotconf_output_evidence{instance="silent", output="o", evidence="checked"}', values: 0x70}
      - {series: 'hotconf_output_evidence{instance="bad", output="o", evidence="checked"}', values: 0x70}
      - {series: 'hotconf_output_evidence{instance="good", output="o", evidence="checked"}', values: 1x70}
      - {series: 'hotconf_output_evidence{instance="good", output="o", evidence="healthy"}', values: 0x70}
      - {series: 'hotconf_rollout_overdue{job="stuck", instance="a", source="s"}', values: 1x70}
      - {series: 'hotconf_rollout_overdue{job="waves", instance="a", source="s"}', values: 0x70}
      - {series: 'hotconf_reloader_degraded{instance="bad"}', values: 1x70}
      - {series: 'hotconf_reloader_degraded{instance="good"}', values: 0x70}
      - {series: 'hotconf_pending_restart_keys{instance="bad"}', values: 2x70}
      - {series: 'hotconf_pending_restart_keys{instance="good"}', values: 0x70}
      - {series: 'hotconf_config_info{job="split", instance="a", digest="1"}', values: 1x70}
      - {series: 'hotconf_config_info{job="split", instance="b", digest="2"}', values: 1x70}
      - {series: 'hotconf_config_info{job="equal", instance="a", digest="1"}', values: 1x70}
      - {series: 'hotconf_config_info{job="equal", instance="b", digest="1"}', values: 1x70}
      - {series: 'hotconf_config_info{job="waves", instance="a", digest="1"}', values: 1x70}
      - {series: 'hotconf_config_info{job="waves", instance="b", digest="2"}', values: 1x70}
      - {series: 'hotconf_rollout_info{job="waves", instance="a", state="waiting"}', values: 1x70}
      - {series: 'hotconf_rollout_halted{job="waves", instance="a", source="s"}', values: 0x10 1x60}
    promql_expr_test:
      - expr: count by (alertname, instance, job) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname, instance, job) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="HotconfChangeRejected", instance="bad"}', value: 1}
          - {labels: '{alertname="HotconfChangeRejected", instance="tenant"}', value: 1}
          - {labels: '{alertname="HotconfSourceStale", instance="bad"}', value: 1}
          - {labels: '{alertname="HotconfOutputUndelivered", instance="bad"}', value: 1}
          - {labels: '{alertname="HotconfRestartPending", instance="bad"}', value: 1}
          - {labels: '{alertname="HotconfReplicasDisagree", job="split"}', value: 1}
          - {labels: '{alertname="HotconfRolloutHalted", job="waves"}', value: 1}
          - {labels: '{alertname="HotconfRolloutOverdue", job="stuck"}', value: 1}
          - {labels: '{alertname="HotconfOutputWithoutEvidence", instance="silent"}', value: 1}
          - {labels: '{alertname="HotconfReloaderDegraded", instance="bad"}', value: 1}
